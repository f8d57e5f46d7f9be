"""Made-up submissions, and the timing of whole processes."""

import io
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from grader.core.files import unzipped, zipped

ROOT = Path(__file__).resolve().parents[1]
GRADE = Path(sys.executable).with_name("grade")
# Each costs one check, and no other answer calls the one that it spoils, so all three graders should agree.
MISTAKES = (("] += self.step_size", "] -= self.step_size"), ("self.discount_factor * next_value", "next_value"))
EVERY_ANSWER_WRONG = (
    *MISTAKES,
    ("np.maximum(psi, 0.0)", "psi"),
    (" * (x > 0.0)", ""),
    ("np.sqrt(2 / inputs)", "2 / inputs"),
    ("self.last_state = state", "self.last_state = 1"),
    ("delta = reward - ", "delta = reward + "),
)

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users have their bytecode cached, and so has each peer.


def notebook(student: int, edits: tuple[tuple[str, str], ...] | None = None) -> dict[str, Any]:
    """No two students' answers are the same text. By default two in five have a mistake."""
    text = (ROOT / "reference/solution.ipynb").read_text(encoding="utf-8")
    for old, new in MISTAKES[student % 5 - 1 : student % 5] if edits is None else edits:
        assert old in text, old
        text = text.replace(old, new)
    loaded: dict[str, Any] = json.loads(text.replace("### START CODE HERE ###", f"student = {student}"))
    for cell in loaded["cells"]:
        cell["source"] = "".join(cell["source"])
    return loaded


def results(student: int) -> bytes:
    """Right results, with this student's own rounding."""
    files = unzipped((ROOT / "reference/results.zip").read_bytes())
    np.save(saved := io.BytesIO(), np.load(io.BytesIO(files["V_td_agent.npy"])) + student * 1e-14)
    return zipped(files | {"V_td_agent.npy": saved.getvalue()})


def write_class(folder: Path, size: int, edits: tuple[tuple[str, str], ...] | None = None) -> Path:
    for student in range(size):
        (place := folder / f"s{student:04}").mkdir(parents=True)
        (place / "assignment.ipynb").write_text(json.dumps(notebook(student, edits)))
        (place / "results.zip").write_bytes(results(student))
    return folder


def run(*command: object, cwd: Path = ROOT, statuses: tuple[int, ...] = (0,)) -> float:
    """Return the seconds that it took."""
    environment = os.environ | {"PATH": f"{Path(str(command[0])).parent}{os.pathsep}{os.environ['PATH']}"}
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode not in statuses:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - start


def run_with_memory(*command: object, interval: float) -> tuple[float, float]:
    """Seconds, and the peak in MB of all its processes together. Pages that they share count once."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, sum(part.memory_full_info().pss for part in (process, *process.children(recursive=True))))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(interval) == 0, command
            return time.perf_counter() - start, peak / 1e6


def medians(jobs: Mapping[str, Callable[[int], float]], rounds: int) -> dict[str, float]:
    """The jobs take turns, so that a slow spell of the machine falls on all. The first round only warms up."""
    times = [[job(round_) for job in jobs.values()] for round_ in range(rounds + 1)][1:]
    return {name: statistics.median(column) for name, column in zip(jobs, zip(*times, strict=True), strict=True)}
