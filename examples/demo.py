"""Grades a right submission, then one whose gradient works only for the experiment's 100 hidden units.

On that network the flawed line computes just what the right one does. So the stored results are the flawed notebook's
own too, as the grader's replay confirms, and the demo need not spend minutes on training.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

REFERENCE = Path(__file__).resolve().parents[1] / "reference"
RIGHT, FLAWED = b"= x.T", b"= x.reshape(100, 1)"


def grade(notebook: Path) -> None:
    print(f"\n$ grade {notebook.name} results.zip\n", flush=True)
    command = [sys.executable, "-m", "grader", str(notebook), str(REFERENCE / "results.zip")]
    if subprocess.run(command, check=False).returncode == 2:
        print("This is our own code, so the demo goes on with --unconfined.\n", flush=True)
        subprocess.run([*command, "--unconfined"], check=True)


if __name__ == "__main__":
    grade(REFERENCE / "solution.ipynb")
    with tempfile.TemporaryDirectory() as folder:
        flawed = Path(folder, "flawed.ipynb")
        flawed.write_bytes((REFERENCE / "solution.ipynb").read_bytes().replace(RIGHT, FLAWED))
        grade(flawed)
