"""The class's pages, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from kit import NO_MASK, RESULTS, SGD_STEP, as_bytes, cells, code, notebook, run, write

ATTACK = "<img src=x onerror=alert(1)><script>alert(2)</script><meta http-equiv=refresh content='0;url=about:blank'>"
NAME = "<img src=x onerror=alert(3)>"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    hostile = [
        {"cell_type": "markdown", "source": f'# Heading "\n</iframe>{ATTACK}'},
        code("1") | {"outputs": [{"data": {"text/html": ATTACK, "text/plain": ATTACK}}]},
        *cells(NO_MASK, (SGD_STEP, f"raise ValueError({ATTACK!r})")),
    ]
    works = {"ann": notebook(), "bo": notebook(NO_MASK), NAME: as_bytes(hostile)}
    files = {
        f"{name}/{file}": content
        for name, work in works.items()
        for file, content in (("a.ipynb", work), ("r.zip", RESULTS.read_bytes()))
    }
    run("class", write(folder / "in", files), "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))


@pytest.fixture
def page(browser, out):
    page, trouble = browser.new_page(), []
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("requestfinished", lambda request: request.url.endswith(".html") or trouble.append(request.url))
    page.goto((out / "index.html").as_uri())
    yield page
    assert trouble == []


def test_the_report_sums_up_and_sorts(page):
    assert "no ReLU mask in get_gradient: 2" in page.inner_text("#mistakes")
    assert "33%" in page.inner_text("#pass-rates")
    for order in ([NAME, "bo", "ann"], ["ann", "bo", NAME]):
        page.get_by_role("button", name="score").click()
        assert page.locator("tbody td:first-child").all_inner_texts() == order


def test_feedback_has_the_hint_the_code_and_the_curve_and_no_solution(page):
    page.click("tbody >> text=bo")
    assert "ReLU mask is missing" in page.inner_text(".hint")
    assert 'weights[1]["W"].T' in page.inner_text("details[open]")
    assert "(x > 0.0)" not in page.text_content("body")
    assert page.locator("svg polyline").bounding_box()["width"] > 300


def test_student_text_stays_text(page):
    page.click("tbody a >> nth=0")
    assert page.inner_text("h1") == NAME
    assert "<script>alert(2)</script>" in page.inner_text("body")
    page.go_back()
    page.click("text=Open the notebook >> nth=0")
    page.wait_for_timeout(300)
    assert "class TDAgent" in page.frame_locator("iframe").locator("body").inner_text()


def test_pages_fit_a_phone(page, out):
    page.set_viewport_size({"width": 360, "height": 700})
    for path in out.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
