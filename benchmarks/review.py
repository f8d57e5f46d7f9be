"""Times the marking pages of a large class in headless Chromium, from a key to the frame that shows its result."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from common import GRADE, run

TESTS, WRITTEN, ROUNDS = 7, 3, 40
PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def write_assignment(root: Path) -> Path:
    cells = [
        f"# %%\ndef times_{n}(x):\n    ### START CODE HERE ###\n    return {n} * x\n    ### END CODE HERE ###\n\n"
        f'# %% test="times_{n}"\nassert times_{n}(3) == {3 * n}\n'
        for n in range(2, 2 + TESTS)
    ]
    cells += [
        f'# %% [markdown]\n# Why, {n}?\n\n# %% [markdown] written="why_{n}"\n# Because.\n' for n in range(WRITTEN)
    ]
    (root / "reference").mkdir(parents=True)
    (root / "reference/notebook.py").write_text("\n".join(cells))
    (root / "reference/assignment.toml").write_text('title = "Multiples"')
    run(GRADE, "build", "--assignment", root)
    return root


def write_class(folder: Path, assignment: Path, size: int) -> Path:
    """Every written answer is different, and one student in ten has a mistake."""
    solution = (assignment / "reference/solution.ipynb").read_text()
    folder.mkdir()
    for student in range(size):
        prose = f"Let $x = {student}$. Then\n$$\\sum_{{k=1}}^n \\frac{{x}}{{k^2}} < 2x,$$\nand **so** on. " * 4
        text = solution.replace("Because.", json.dumps(prose)[1:-1])
        (folder / f"Student {student}.ipynb").write_text(text if student % 10 else text.replace("2 * x", "2 + x"))
    return folder


def pressing(page: Page, key: str) -> float:
    start = time.perf_counter()
    page.keyboard.press(key)
    page.wait_for_function("() => !document.body.ariaBusy")
    page.evaluate(PAINTED)
    return time.perf_counter() - start


def loading(page: Page, address: str) -> float:
    start = time.perf_counter()
    page.goto(address)
    page.evaluate(PAINTED)
    return time.perf_counter() - start


def exporting(page: Page, key: str) -> float:
    start = time.perf_counter()
    with page.expect_download(timeout=600_000) as download:
        page.keyboard.press(key)
    download.value.path()
    return time.perf_counter() - start


def show(job: str, times: list[float]) -> None:
    print(f"{job:<34} median {1000 * statistics.median(times):6.0f} ms, worst {1000 * max(times):6.0f} ms", flush=True)


def time_pages(page: Page, address: str) -> None:
    root = address.partition("/?")[0]
    page.goto(address)
    page.goto(f"{root}/who?then=/mark/why_0/")
    page.fill("[name=name]", "benchmark")
    page.click("text=Go on")
    page.fill("[name=new-points]", "1")
    page.fill("[name=new-text]", "Right.")
    pressing(page, "Enter")
    rounds = [(pressing(page, "n"), pressing(page, "1")) for _ in range(ROUNDS)]
    assert f"{ROUNDS + 1} of" in page.inner_text("#bar")
    show("the next answer", [first for first, _ in rounds])
    show("applying a rubric item", [second for _, second in rounds])
    for job, path in {"the class table": "/class", "the overview": "/"}.items():
        show(job, [loading(page, root + path) for _ in range(10)])
    show("exporting the grades", [exporting(page, "1")])
    page.keyboard.press("i")
    show("exporting the feedback", [exporting(page, "3")])


def main(size: int, work: Path) -> None:
    assignment, out = write_assignment(work / "assignment"), work / "graded"
    seconds = run(GRADE, "class", write_class(work / "in", assignment, size), "--out", out, "--assignment", assignment)
    show(f"grading {size} students", [seconds])
    start = time.perf_counter()
    with subprocess.Popen([GRADE, "review", out, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = next(line.strip() for line in server.stdout if line.startswith("http"))
            show("starting `grade review`", [time.perf_counter() - start])
            with sync_playwright() as playwright:
                time_pages(playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), address)
        finally:
            server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=3000)
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().students, Path(folder))
