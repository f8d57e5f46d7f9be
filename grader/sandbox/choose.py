"""Picks the sandbox for an assignment. Quick to import, so that its process can start while the grader loads."""

import sys
from collections.abc import Iterable
from pathlib import Path

from .base import Sandbox
from .fork import WAYS_ON, ForkSandbox, NoConfinement
from .spawn import SpawnSandbox


def _bundle(root: Path) -> tuple[Path, list[Path]]:
    return root / "student_template", [root / "data", root / "asserts"]


def for_submissions(root: Path, *, unconfined: bool, private: Iterable[Path] = ()) -> Sandbox:
    if unconfined:
        return SpawnSandbox(*_bundle(root), own_code=False)
    if sys.platform != "linux":
        raise NoConfinement(f"student code can be confined only on Linux. {WAYS_ON}")
    return ForkSandbox(*_bundle(root), [root / "reference", root / ".git", *private])


def for_own_code(root: Path, hash_seed: int = 0) -> Sandbox:
    return SpawnSandbox(*_bundle(root), own_code=True, hash_seed=hash_seed)
