"""Times the whole solution notebook against a baseline notebook, each in a new Jupyter kernel."""

import argparse
import re
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import nbformat
import psutil
from nbclient import NotebookClient

from common import GRADE, ROOT, run


class Seconds(NamedTuple):
    wall: float
    cpu: float  # Of the kernel and its workers together.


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


def seconds_to_run(notebook: nbformat.NotebookNode) -> Seconds:
    with tempfile.TemporaryDirectory() as bundle:
        run(GRADE, "release", "--out", bundle)
        start = time.perf_counter()
        cpu = []
        client = NotebookClient(notebook, timeout=None, kernel_name="python3")
        client.on_cell_executed = lambda **_: cpu.append(cpu_of_children())  # The kernel is gone afterwards.
        client.execute(cwd=bundle)
        return Seconds(time.perf_counter() - start, cpu[-1])


def cpu_of_children() -> float:
    return float(sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="a solved classic notebook: .ipynb, or text with `# %%%%` cells")
    baseline = read_baseline(parser.parse_args().baseline)
    ours = seconds_to_run(nbformat.read(ROOT / "reference/solution.ipynb", as_version=4))
    theirs = seconds_to_run(baseline)
    for clock, own, other in zip(Seconds._fields, ours, theirs, strict=True):
        print(f"{clock}: solution {own:.1f} s, baseline {other:.1f} s: {other / own:.1f} times faster")
