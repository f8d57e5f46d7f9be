"""The markers that keep part of a cell from students, as nbgrader and our own notebooks have them."""

import re

from ...notebook.syntax import Translator, is_python
from ..regions import END, START, Pairing
from .draft import DraftCase

NBGRADERS = re.compile("BEGIN SOLUTION"), re.compile("END SOLUTION")  # Anywhere in a line.
SOLUTION = re.compile(rf"(?i)^\s*#+ *({START})\b"), re.compile(rf"(?i)^\s*#+ *({END})\b")
# Courses configure their own spelling of these, and nbgrader would hand out what it does not recognise.
HIDDEN = re.compile(r"(?i)#\s*BEGIN HIDDEN ?TEST"), re.compile(r"(?i)#\s*END HIDDEN")


def replaced(text: str, markers: tuple[re.Pattern[str], re.Pattern[str]], stub: str = "") -> str:
    begins, ends = markers
    kept, pairing = [], Pairing()
    for number, line in enumerate(text.split("\n"), 1):
        if begins.search(line):
            pairing.open(number)
            kept += [line.removesuffix(line.lstrip()) + part for part in stub.splitlines()]
        elif ends.search(line):
            pairing.close(number)
        elif not pairing.start:
            kept.append(line)
    pairing.finish()
    return "\n".join(kept)


def cases_of(full: str, public: str, points: float) -> tuple[list[DraftCase], list[DraftCase]]:
    """A test cell is one case. The self-check has what is left of it without its hidden part."""
    case = DraftCase(full, points, hidden=public != full, may_give_credit=not full.rstrip().endswith(";"))
    is_empty = all(line.strip()[:1] in ("", "#") for line in public.split("\n"))
    if is_empty or not is_python(Translator().python_of(public)):  # A loop's whole body may be hidden.
        return [case], []
    return [case], [DraftCase(public, points) if case.hidden else case]
