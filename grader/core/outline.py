"""The key of an assignment whose tests are in the notebook. It is graded cell by cell."""

from enum import Enum
from typing import Literal

from msgspec import Struct

TESTER = "<gradekit>"  # In a test's code, the child puts its Tester in place of this text.
SHOWN_TESTS = "````python\n"  # How the cell begins in which students read a test.


class Role(Enum):
    PROVIDED = "provided"
    ANSWER = "answer"
    TEST = "test"


class OutlineCell(Struct, kw_only=True):
    role: Role
    is_code: bool
    text: str  # As students get it.
    labels: list[str] = []  # What its metadata, or its call of the self-check, may name it.
    names: list[str] = []  # Those of an answer's names that students are told of.


class Hole(Struct):
    text: str
    reading: Literal["value", "kinds", "text", "digest"] = "value"  # What the child notes of it.


class Assertion(Struct, kw_only=True):
    """The child evaluates the holes, and the grader the condition, in which they are called _0 and _1."""

    text: str
    condition: str
    holes: list[Hole]
    message: str = ""
    required: bool = False  # Every run that ends well passes through it.


class Expected(Struct, kw_only=True):
    """The right value of a variable."""

    name: str
    value: bytes
    rtol: float
    atol: bytes  # The `atol` and the `parts` of a Tolerance.
    atol_is_authors: bool


class Case(Struct, kw_only=True):
    points: float
    hidden: bool
    isolated: bool  # The names that it binds are its own.
    code: str  # With each of the assertions replaced by a note of its holes.
    whole_code: str  # With none replaced, for values that cannot leave the child.
    assertions: list[Assertion] = []
    library: list[str] = []  # What it takes from libraries, before any answer can replace that.
    provided: list[str] = []  # The provided functions that it calls, which an answer cannot replace either.
    expected: Expected | None = None
    gives_credit: bool = False  # Its last value is its score.
    message: str = ""  # The author's, for a failure.


class Test(Struct, kw_only=True):
    id: str
    title: str
    points: float
    cell: int  # Its place in the outline.
    cases: list[Case]  # The public ones.
    all_or_nothing: bool = False
    depends_on: list[int] = []  # The answers without which it fails. The last is its own.


class Written(Struct, kw_only=True):
    """A question that a person marks."""

    id: str
    title: str
    points: float
    cells: list[int]


class Outline(Struct, kw_only=True):
    cells: list[OutlineCell]
    tests: list[Test]
    written: list[Written]
    files: list[str] = []  # Those beside the notebook.

    @property
    def questions(self) -> list[Test | Written]:
        questions: list[Test | Written] = [*self.tests, *self.written]
        return sorted(
            questions, key=lambda question: question.cell if isinstance(question, Test) else question.cells[0]
        )


class HiddenOutline(Struct, kw_only=True):
    solution: dict[int, str]  # By cell.
    cases: dict[str, list[Case]]  # All that count, by test.
    seeding: dict[int, str] = {}  # Code that runs before a cell.
    files: dict[str, bytes] = {}  # Those that only hidden tests find beside the notebook.
    modules: list[str] = []  # The libraries that running the solution loaded, on the machine that built it.
