"""A class's folder belongs to one assignment, and remembers which."""

import os
from contextlib import suppress
from pathlib import Path

from ..core.errors import GradekitError
from ..core.key import PublicKey
from ..core.layout import SETTINGS, SHIPPED, locate
from .records import Memory


def assignment_of(memory: Memory, out: Path, asked: str | None) -> Path:
    """The one asked for, else the one that the class was graded with, else as for any command."""
    if asked or not memory.assignment_path:
        return locate(asked)
    for root in _remembered(memory, out):
        if (root / SETTINGS).is_file():
            return root
    raise GradekitError(
        f"{out} was graded with {memory.assignment_path}, which is gone. Give its place with --assignment"
    )


def _remembered(memory: Memory, out: Path) -> list[Path]:
    """The two may have been moved together, and gradekit may have been installed elsewhere."""
    if not memory.assignment_path:
        return []
    return [(out / memory.assignment).resolve(), Path(memory.assignment_path)] if memory.assignment else [SHIPPED]


def claim(memory: Memory, out: Path, root: Path, key: PublicKey, *, is_the_same: bool) -> None:
    """An assignment is known by its folder, its title and its answers. Any one of them may change between runs."""
    answers = sorted({name for check in key.checks for name in (check.id, check.answer)})
    if key.outline:  # Every Otter assignment has a q1, so an id says little without the names that it asks for.
        names = {name for cell in key.outline.cells for name in cell.names}
        answers += sorted(names) or [question.id for question in key.outline.questions]
    if memory.title and not is_the_same:
        shared = len(set(answers) & set(memory.answers))
        has_its_answers = 2 * shared >= min(len(answers), len(memory.answers))
        if sum([root in _remembered(memory, out), key.title == memory.title, has_its_answers]) < 2:
            raise GradekitError(
                f"{out} holds the grades of {memory.title!r}, and {root} is another assignment, {key.title!r}. "
                "Choose another --out or, if they really are one, add --same-assignment"
            )
    memory.title, memory.answers, memory.assignment_path, memory.assignment = key.title, answers, str(root), str(root)
    with suppress(ValueError):  # On Windows, they may be on two drives.
        memory.assignment = "" if root == SHIPPED else Path(os.path.relpath(root, out.resolve())).as_posix()
