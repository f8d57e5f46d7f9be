"""Picks the sandbox for an assignment. Quick to import, so that its process can start while the grader loads."""

import sys
from collections.abc import Iterable
from pathlib import Path

from .base import Sandbox
from .fork import ForkSandbox, NoConfinement
from .spawn import SpawnSandbox

ONLY_ON_LINUX = "student code can be confined only on Linux"


def _bundle(root: Path) -> tuple[Path, list[Path]]:
    return root / "student_template", [root / "data", root / "asserts"]


def for_submissions(
    root: Path, *, unconfined: bool, private: Iterable[Path] = (), may_share_user: bool = False
) -> Sandbox:
    """With `may_share_user`, this machine holds nothing else that our user can read and a student may not."""
    if unconfined:
        return SpawnSandbox(*_bundle(root), own_code=False)
    if sys.platform != "linux":
        raise NoConfinement(ONLY_ON_LINUX)
    return ForkSandbox(*_bundle(root), [root / "reference", root / ".git", *private], may_share_user=may_share_user)


def for_own_code(root: Path, hash_seed: int = 0) -> Sandbox:
    return SpawnSandbox(*_bundle(root), own_code=True, hash_seed=hash_seed)
