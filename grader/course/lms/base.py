"""What each LMS's module provides."""

import csv
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ...core.errors import GradekitError
from ..names import plain, squashed, words
from ..records import Attempt, Student
from ..sheets import Row, Sheet

WORK = (".ipynb", ".zip")


class TwoReadings(GradekitError):
    """Only the instructor can settle it. Nothing is stored until they do."""


class Claim(NamedTuple):
    """What a name in a download says."""

    path: str
    student: Student
    file: str  # The student's own name for it. Empty if it is none of their files.
    attempt: str = ""  # The same for all the files that were handed in together.
    order: int = 0
    time: datetime | None = None
    marked_late: bool = False
    remark: str = ""  # What it is, if it is no file of theirs.


@dataclass
class Member:
    """A row of a gradebook."""

    line: int
    key: str  # What a download would call them.
    name: str
    ids: list[str]  # The LMS's own comes first.
    cells: Row


@dataclass
class Known:
    """What the class, its sheets and the command line already say, and may settle how a name is read."""

    students: list[Student]
    members: list[Member]
    groups: list[str]
    option: str = ""  # --layout
    last_layout: str = ""
    lms_title: str = ""
    download_name: str = ""


@dataclass
class Columns:
    """What a sheet holds, by the places of its columns."""

    members: list[Member]
    grades: dict[int, str]  # The title of each column that holds grades.
    students: list[int]  # Those that the LMS needs in every upload.
    maxima: dict[int, str] = field(default_factory=dict)
    comments: dict[int, int] = field(default_factory=dict)  # For a column of grades, where its comments go.
    companions: dict[int, list[int]] = field(default_factory=dict)  # Other columns that belong to it.
    other_lines: list[int] = field(default_factory=list)  # Rows that are no student's, but belong in an upload.
    scale: list[str] = field(default_factory=list)
    is_for_one_assignment: bool = False


class Feedback(NamedTuple):
    """One student's, for an LMS to choose from."""

    student: Student
    member: Member | None
    attempts: list[Attempt]  # From the earliest to the latest.
    page: bytes
    shared_page: bytes  # These two hold nothing that is for one member of a group alone.
    shared_notebook: bytes


class Layout(ABC):
    name: str
    options: tuple[str, ...]  # Its names for --layout. Attempts are stored under the first.
    takes_feedback = False
    addresses_members = False  # Whether feedback goes to each member of a group, and not to their submission.

    @abstractmethod
    def fits(self, path: str) -> bool: ...

    def is_plausible(self, paths: list[str]) -> bool:
        """Whether the download as a whole is this layout's. Only one whose names can fit by chance needs to say."""
        return True

    @abstractmethod
    def claims(self, paths: list[str], known: Known) -> Iterator[Claim]:
        """May raise TwoReadings."""

    def feedback_files(self, feedback: Feedback) -> dict[str, bytes]:
        """Its share of the zip that the LMS takes in bulk."""
        return {}


class Lms(Layout):
    quoting: int = csv.QUOTE_MINIMAL
    header_rank = 0  # Of those whose header a sheet fits, the lowest is taken. A distinctive header has a low one.

    @abstractmethod
    def is_header(self, row: Row) -> bool: ...

    @abstractmethod
    def columns(self, sheet: Sheet) -> Columns: ...

    @abstractmethod
    def members_of(self, student: Student, roll: "Roll") -> list[Member]:
        """The rows that get the grade of a submission from this LMS. May raise TwoReadings."""


class Roll:
    """The rows of a gradebook, ready for looking up."""

    def __init__(self, members: list[Member]) -> None:
        self.members = members
        self._by_own_id = {plain(member.ids[0]): member for member in members}
        self._by_id: dict[str, list[Member]] = defaultdict(list)
        self._by_name: dict[object, list[Member]] = defaultdict(list)
        self._by_cell: dict[str, list[Member]] = defaultdict(list)
        for member in members:
            for value in {plain(member.key), *map(plain, member.ids)}:
                self._by_id[value].append(member)
            self._by_name[words(member.name)].append(member)
            self._by_name[squashed(member.name)].append(member)
            for value in set(map(squashed, member.cells)) - {squashed(member.name), ""}:
                self._by_cell[value].append(member)

    def with_id(self, lms_id: str) -> Member | None:
        return self._by_own_id.get(plain(lms_id))

    def filed_under(self, student: Student) -> list[Member]:
        """The row that has the id in the student's download, if there is one."""
        member = self.with_id(student.lms_id)
        return [member] if member else []

    def with_cell(self, text: str) -> list[Member]:
        return self._by_cell.get(squashed(text), [])

    def find(self, text: str) -> list[Member]:
        """By an id, a login or a full name. The LMS's own id is the surest."""
        if member := self.with_id(text):
            return [member]
        return self._by_id.get(plain(text)) or self._by_name.get(words(text)) or self._by_name.get(squashed(text), [])

    def only(self, student: Student, found: list[Member]) -> list[Member]:
        if len(found) > 1:
            rows = " or ".join(f"row {member.line} ({member.ids[0]})" for member in found[:4])
            raise TwoReadings(f"{student.key} could be {rows} of the gradebook. {by_roster(student)}")
        return found


def by_roster(student: Student) -> str:
    return f"Settle it with --roster: a CSV with the columns student and group, and a row such as ID,{student.key}"
