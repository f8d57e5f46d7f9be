"""Times the whole solution notebook against a baseline notebook, each in a new Jupyter kernel."""

import argparse
import re
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from common import GRADE, ROOT, run


def read_baseline(path: Path) -> nbformat.NotebookNode:
    text = path.read_text(encoding="utf-8")
    # The classic edition stores a (1, 1) array in a scalar's slot, which NumPy 2.4 refuses.
    text = re.sub(r"(\w+\[[^\]\n]+)\] = get_value\(", r"\1, None] = get_value(", text)
    notebook: nbformat.NotebookNode
    if path.suffix == ".ipynb":
        notebook = nbformat.reads(text, as_version=4)
    else:
        notebook = nbformat.v4.new_notebook(
            cells=list(map(nbformat.v4.new_code_cell, re.split(r"(?m)^# %%.*\n", text)))
        )
    return notebook


def seconds_to_run(notebook: nbformat.NotebookNode) -> float:
    with tempfile.TemporaryDirectory() as bundle:
        run(GRADE, "release", "--out", bundle)
        start = time.perf_counter()
        NotebookClient(notebook, timeout=None, kernel_name="python3").execute(cwd=bundle)
        return time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="a solved classic notebook: .ipynb, or text with `# %%%%` cells")
    baseline = read_baseline(parser.parse_args().baseline)
    ours = seconds_to_run(nbformat.read(ROOT / "reference/solution.ipynb", as_version=4))
    theirs = seconds_to_run(baseline)
    print(f"solution {ours:.1f} s, baseline {theirs:.1f} s: {theirs / ours:.1f} times faster")
