"""Makes submissions from the reference solution, and runs the commands."""

import csv
import io
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import grader
from grader.core.files import unzipped, zipped

ROOT = Path(__file__).resolve().parents[1]
GRADE = Path(sys.executable).with_name("grade")
UV = (Path(sys.executable).with_name("uv"),)
SOLUTION = ROOT / "reference/solution.ipynb"
BLANK = ROOT / "student_template/assignment.ipynb"
RELEASED = zipfile.Path(ROOT / "tests/stored/lesson-1.zip", "solution.ipynb")  # Its agent is one class, in one cell.
RESULTS = ROOT / "reference/results.zip"
ANSWERS = {"get_value", "get_gradient", "sgd", "agent_init", "agent_start", "agent_step", "agent_end"}

SGD_STEP = "layer[name] += self.step_size * direction[name]"
SGD_SUBTRACTS = (SGD_STEP, SGD_STEP.replace("+=", "-="))
RETURN_V = "###\n    return v"
SHORT = ("num_runs=20, num_episodes=1000", "num_runs=2, num_episodes=20")
NO_MASK = (" * (x > 0.0)", "")
NO_RELU = ("np.maximum(psi, 0.0)", "psi")
NO_DISCOUNT = ("self.discount_factor * next_value", "next_value")


def code(source):
    return {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": [], "source": source}


def cells(*edits, base=SOLUTION):
    """Each edit is (old, new), and must match exactly once."""
    found = [cell | {"source": "".join(cell["source"])} for cell in json.loads(base.read_bytes())["cells"]]
    for old, new in edits:
        (cell,) = [cell for cell in found if cell["cell_type"] == "code" and old in cell["source"]]
        assert cell["source"].count(old) == 1, old
        cell["source"] = cell["source"].replace(old, new)
    return found


def index_of(found, text):
    return next(n for n, cell in enumerate(found) if cell["cell_type"] == "code" and text in cell["source"])


def as_bytes(found):
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": found}).encode()


def notebook(*edits, first=(), last=(), base=SOLUTION):
    return as_bytes([*map(code, first), *cells(*edits, base=base), *map(code, last)])


def in_get_value(*lines):
    return RETURN_V, "###\n" + "".join(f"    {line}\n" for line in lines) + "    return v"


def npy(array):
    np.save(out := io.BytesIO(), array)
    return out.getvalue()


def result_files(edit=lambda values, rmsve: (values, rmsve), **extras):
    files = unzipped(RESULTS.read_bytes())
    values = np.load(io.BytesIO(files["V_td_agent.npy"]))
    values, rmsve = edit(values, np.load(io.BytesIO(files["RMSVE_td_agent.npz"]))["rmsve"])
    np.savez(curves := io.BytesIO(), **{"rmsve": rmsve, "eval_freq": 10, "num_episodes": 1000} | extras)
    return {"V_td_agent.npy": npy(values), "RMSVE_td_agent.npz": curves.getvalue()}


def results(*edit, **extras):
    return zipped(result_files(*edit, **extras))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def grade_files(files, **options):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), files)
        return grader.grade(*(Path(folder, name) for name in files), **options)


def grade(work=None, zip_file=None, **options):
    files = {"work.ipynb": work, "results.zip": zip_file}
    return grade_files({name: content for name, content in files.items() if content is not None}, **options)


def lost(report):
    return {check.id for check in report.checks if check.id in ANSWERS and not check.score}


def check(report, name):
    return next(check for check in report.checks if check.id == name)


def run(*arguments, status=0, command=(GRADE,), **options):
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def refusal(*arguments, **options):
    """The one line that a wrong call gets."""
    (line,) = run(*arguments, status=2, **options).stderr.splitlines()
    return line


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts}


def table(out):
    rows = csv.DictReader((out / "grades.csv").read_text(encoding="utf-8-sig").splitlines())
    return {row["student"]: row for row in rows}


def scores(out):
    return {student: float(row["score"]) if row["score"] else None for student, row in table(out).items()}


def without_landlock(*command):
    """The command, on a kernel that answers as gVisor's does."""
    script = (
        "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); f.add_rule(s.ERRNO(errno.ENOSYS), 444);"
        "f.load(); os.execv(sys.argv[1], sys.argv[1:])"
    )
    return sys.executable, "-c", script, *command
