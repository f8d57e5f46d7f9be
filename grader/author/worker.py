"""Runs one slow step of a build, in a process of its own whose working directory is laid out like a bundle."""

import marshal
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec


class Task(msgspec.Struct):
    notebook: list[bytes]  # Marshalled statements.
    recipes: list[bytes] = []
    recipe: str = ""
    repeats: int = 1


def main() -> None:
    task = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Task)
    sys.path.insert(0, str(Path.cwd()))
    try:
        for repeat in range(task.repeats):
            Path("results").mkdir(exist_ok=True)
            solution = _run(task.notebook)
            if task.recipe:
                _run(task.recipes)[task.recipe](SimpleNamespace(**solution))
            else:
                Path("results").rename(f"results-{repeat}")
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith("reference/")
        ]
        place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else task.recipe
        sys.exit(f"{place}: {type(error).__name__}: {' '.join(str(error).split())}")


def _run(statements: list[bytes]) -> dict[str, Any]:
    namespace = {"__name__": "__main__"}
    for statement in statements:
        exec(marshal.loads(statement), namespace)
    return namespace
