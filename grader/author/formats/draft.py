"""A source notebook once it has been read, whichever grader it was written for."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from ...core.files import digest
from ...core.outline import TESTER, Role, Written
from ..regions import MarkerError

THE_TESTER = repr(TESTER)
RECORDED = "_recorded"  # In a test, what the reference gives there.


def as_points(value: object) -> float:
    try:
        return float(msgspec.convert(value, Annotated[float, msgspec.Meta(ge=0, le=10**9)], strict=False))
    except msgspec.ValidationError:
        raise MarkerError(1, f"its points must be a number, 0 or more, and not {value!r}") from None


@dataclass
class DraftCell:
    number: int  # In the source.
    kind: str  # "code", "markdown" or "raw".
    role: Role
    blank: str
    solution: str
    labels: list[str] = field(default_factory=list)  # What the other grader's notebooks call it.
    seeding: str = ""
    attachments: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    id: str = ""  # In our notebooks.


@dataclass
class DraftCase:
    code: str
    points: float
    hidden: bool = False
    isolated: bool = False
    function: str = ""  # The test's own function, if it is one.
    may_give_credit: bool = False
    message: str = ""
    variable: str = ""  # To compare with the reference's.
    rtol: float = 0.0
    atol: float | None = None


@dataclass
class DraftTest:
    id: str
    points: float
    cell: int
    cases: list[DraftCase]
    public: list[DraftCase]
    shown: str  # What students read of it.
    all_or_nothing: bool = False
    title: str = ""


@dataclass
class Draft:
    cells: list[DraftCell] = field(default_factory=list)
    tests: list[DraftTest] = field(default_factory=list)
    written: list[Written] = field(default_factory=list)
    unshown: dict[str, list[int]] = field(default_factory=dict)  # By question: its solution's cells that `cells` lacks.
    files: list[str] = field(default_factory=list)  # Those that it says students get.
    hidden_files: list[str] = field(default_factory=list)  # Those that it says they do not.
    for_the_instructor: list[str] = field(default_factory=list)  # Code for the solution notebook alone.
    remarks: list[str] = field(default_factory=list)
    _ids: set[str] = field(default_factory=set)

    def add(self, cell: DraftCell) -> int:
        """Its id does not follow its place, so that notebooks which are out still fit after the source is edited."""
        known_by = cell.labels or [*(above.blank for above in self.cells[-1:]), cell.blank]
        cell.id = digest(cell.role.value, *known_by)[:12]
        while cell.id in self._ids:
            cell.id = digest(cell.id)[:12]
        self._ids.add(cell.id)
        self.cells.append(cell)
        return len(self.cells) - 1
