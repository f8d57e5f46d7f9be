"""The graded regions of a cell, and the cell with them emptied."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..core.target import Target
from ..notebook.statements import Function

START = r"START CODE HERE|BEGIN SOLUTION"
END = r"END CODE HERE|END SOLUTION"
MARKER = re.compile(rf"(?i)[ \t]*#+ *(?:(?P<start>{START})|{END})\b.*")
MISPLACED_MARKER = re.compile(rf"(?i).*# *({START}|{END})\b")

# Other graders hide these from students. Here they would be released as they stand.
FOREIGN_MARKER = re.compile(r".*# *(BEGIN (HIDDEN )?TESTS|SOLUTION( NO PROMPT)?|HIDDEN)[ #]*$")


class MarkerError(Exception):
    def __init__(self, line: int, problem: str, cell: int = 0) -> None:
        super().__init__(problem)
        self.line, self.cell = line, cell


class Region(NamedTuple):
    start: int  # The markers' line numbers, from 1.
    end: int
    answer: str = ""  # "function" or "Class.method"


class Pairing:
    """Matches each start marker of a cell with its end marker."""

    def __init__(self) -> None:
        self.start = 0  # The line of the one that is open, if any.

    def open(self, line: int) -> None:
        if self.start:
            raise MarkerError(line, f"a nested marker: the region from line {self.start} is still open. Close it first")
        self.start = line

    def close(self, line: int) -> Region:
        if not self.start:
            raise MarkerError(line, "a stray end marker. Add a start marker above it, or delete it")
        region, self.start = Region(self.start, line), 0
        return region

    def finish(self) -> None:
        if self.start:
            raise MarkerError(self.start, "an unclosed start marker. Add an end marker below it, in the same cell")


def find_regions(source: str, *, is_code: bool) -> list[Region]:
    regions, pairing = [], Pairing()
    for number, line in enumerate(source.split("\n"), 1):
        if not (marker := MARKER.fullmatch(line)):
            if is_code and MISPLACED_MARKER.match(line):
                raise MarkerError(number, "a marker shares its line. Give it a line of its own")
            if FOREIGN_MARKER.match(line):
                mend = "Put solutions between BEGIN SOLUTION and END SOLUTION, and tests in checks.py"
                raise MarkerError(number, f"this marker of another grader hides nothing here. {mend}")
        elif marker["start"]:
            pairing.open(number)
        else:
            regions.append(pairing.close(number))
    pairing.finish()
    return regions


def without_mark_scheme(source: str) -> str:
    return apart_from_mark_scheme(source)[0]


def apart_from_mark_scheme(source: str) -> tuple[str, str]:
    """The rest of a cell, and its mark scheme. As in nbgrader, a line that holds either marker is in neither."""
    kept, scheme, start = [], [], 0
    for number, line in enumerate(source.split("\n"), 1):
        begins, ends = (marker in line.upper() for marker in ("BEGIN MARK SCHEME", "END MARK SCHEME"))
        if ends and not (start or begins):
            raise MarkerError(number, "a mark scheme ends here, but none began. Add BEGIN MARK SCHEME above it")
        if not (start or begins):
            kept.append(line)
        elif begins == ends:  # It has neither marker, or is a whole mark scheme.
            scheme.append(line)
        if ends:
            start = 0
        elif begins and not start:
            start = number
    if start:
        raise MarkerError(start, "an unclosed mark scheme. Add END MARK SCHEME below it, in the same cell")
    return "\n".join(kept), "\n".join(scheme)


def with_answer(region: Region, functions: Mapping[Target, Function], source: str) -> Region:
    if not (name := function_around(region, functions, source)):
        mend = "Move the marker below the `def`, or make the cell a variable"
        raise MarkerError(region.start, f"a region must lie inside one function or method. {mend}")
    return region._replace(answer=name)


def function_around(region: Region, functions: Mapping[Target, Function], source: str) -> str:
    lines = source.split("\n")
    code = [n for n in range(region.start + 1, region.end) if lines[n - 1].strip()[:1] not in ("", "#")]
    if not code:
        raise MarkerError(region.start, "the region is empty. Write the solution between its markers")
    around = (
        name for name, node in functions.items() if node.lineno < region.start and code[-1] <= (node.end_lineno or 0)
    )
    return str(next(around, ""))


def emptied(source: str, regions: list[Region]) -> str:
    lines = source.split("\n")
    for start, end, answer in reversed(regions):
        if answer:
            first = next(line for line in lines[start:end] if line.strip()[:1] not in ("", "#"))
            indent = first[: len(first) - len(first.lstrip())]
            lines[start - 1 : end] = [
                f"{indent}### START CODE HERE ###",
                f'{indent}raise NotImplementedError("{Target.parse(answer).short_name} is not written yet")',
                f"{indent}### END CODE HERE ###",
            ]
        else:
            lines[start - 1 : end] = ["*Write your answer here.*"]
    return "\n".join(lines)
