"""The class's pages, in headless Chromium."""

import pytest

from grader.course.figures import percent
from kit import NO_MASK, RESULTS, SGD_STEP, as_bytes, cells, in_get_value, notebook, run, write

ATTACK = "<img src=x onerror=alert(1)><script>alert(2)</script><meta http-equiv=refresh content='0;url=about:blank'>"
NAME = "<img src=x onerror=alert(3)>"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    hostile = cells(NO_MASK, (SGD_STEP, f"raise ValueError({ATTACK!r})"))
    works = {"ann": notebook(), "bo": notebook(NO_MASK), NAME: as_bytes(hostile)}
    files = {
        f"{name}/{file}": content
        for name, work in works.items()
        for file, content in (("a.ipynb", work), ("r.zip", RESULTS.read_bytes()))
    }
    run("class", write(folder / "in", files), "--out", folder / "out")
    return folder / "out"


@pytest.fixture
def page(new_page, out):
    page = new_page()
    page.goto((out / "index.html").as_uri())
    return page


def test_the_report_sums_up_and_sorts(page):
    assert "no ReLU mask in get_gradient: 2" in page.inner_text("#mistakes")
    assert "33%" in page.inner_text("#pass-rates")
    for order in ([NAME, "bo", "ann"], ["ann", "bo", NAME]):
        page.get_by_role("button", name="score").click()
        assert page.locator("tbody a").all_inner_texts() == order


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


def test_pages_fit_a_phone(page, out):
    page.set_viewport_size({"width": 360, "height": 700})
    for path in out.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_printed_code_wraps_and_the_dark_theme_is_dark(page):
    page.click("tbody >> text=bo")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 29)"
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 400, "height": 700})
    assert page.evaluate("[...document.querySelectorAll('.code div')].every(l => l.scrollWidth <= l.clientWidth)")


def test_full_marks_have_a_bar_of_their_own_and_only_all_is_100_percent(page):
    assert page.locator(".histogram > div").last.inner_text().split() == ["1", "100"]
    assert [percent(part, 300) for part in (0, 1, 299, 300)] == [0, 1, 99, 100]


def test_your_code_is_what_was_graded_with_its_helpers_and_lines(tmp_path, new_page):
    right = next(cell["source"] for cell in cells() if "def get_value(" in cell["source"])
    works = {
        "helper.ipynb": notebook(
            in_get_value("v = mine(v)"), first=["def mine(v):\n    return v.nothing", "spare = 1"]
        ),
        "rebound.ipynb": notebook(("\n    return v", "\n    return v\nget_value = lambda *given: 7")),
        "overwritten.ipynb": notebook(in_get_value("v = v + 1"), last=[right, "def get_value(s, w):\n    return 2"]),
        "stray/a.ipynb": notebook(),
        "stray/plot.png": b"\x89PNG\r\n\x1a\n\0\0",
    }
    files = {name if "/" in name else name.replace(".", "/a."): content for name, content in works.items()}
    run("class", write(tmp_path / "in", files), "--out", tmp_path / "out")
    page = new_page()

    def shown(student):
        page.goto((tmp_path / f"out/feedback/{student}.html").as_uri())
        return page.locator("section").first.inner_text()

    assert "def mine(v):" in shown("helper") and "spare" not in shown("helper")
    assert page.locator(".failing").first.get_attribute("data-line") == "2"
    assert page.locator("section code").first.inner_text() == "get_value"
    assert "lambda *given: 7" in shown("rebound")
    assert shown("overwritten").count("def get_value(") == 2 and "return 2" in shown("overwritten")
    assert 'plot.png <span class="quiet">(neither a notebook' in (tmp_path / "out/index.html").read_text()
