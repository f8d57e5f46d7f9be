"""The answer key that `grade build` stores: a public part for the bundle, and a hidden part."""

from enum import Enum
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct, field

from .errors import GradekitError
from .observation import NOTHING, Observation
from .outline import HiddenOutline, Outline, Test, Written
from .settings import Limits, Results

FORMAT = 2


class Watch(Enum):
    """What is judged of a call."""

    RESULT = "result"
    PRINTS = "prints"  # The solution only prints.
    ARGUMENTS = "arguments"  # The solution only changes its arguments.


class Example(Struct):
    inputs: Raw
    expected: Raw = NOTHING
    label: str = ""
    raises: str = ""  # The built-in exception that a right answer raises, in place of a result.


class KnownMistake(Struct):
    name: str
    hint: str
    observations: list[Observation]  # On the public inputs. Its source would give the solution away.


class CheckKey(Struct, kw_only=True):
    id: str
    title: str
    points: float
    answer: str  # "function" or "Class.method"
    probe: str  # Empty when the answer is simply called with the inputs.
    needs: list[str]  # The notebook's names that the probe uses.
    parameters: list[str]  # The solution's own, with a "*" before those that go by keyword only.
    position: int  # How many of the lesson's statements come before it.
    rtol: float
    atol: Raw  # The `atol` and the `parts` of a Tolerance.
    atol_is_authors: bool
    may_alter: list[str]
    hidden_inputs: str  # How they differ from the public ones, in words.
    watch: Watch = Watch.RESULT
    public: list[Example] = []
    mistakes: list[KnownMistake] = []
    has_hidden_inputs: bool = True
    extra_credit: bool = False
    partial_credit: bool = False
    has_judge: bool = False  # The judge itself is in the hidden key.
    draws: int = 0  # For a random answer: how many results of each input are compared, as a distribution.
    false_rejections: float = 0.0


class JudgeKey(Struct):
    name: str
    source: str  # With what it needs.
    rule: str  # What a right result is, in words.


class LessonKey(Struct, kw_only=True):
    """The students' notebook. A statement is known by its number among all the statements of these cells."""

    cells: list[str]
    answers: list[str]
    needed: list[int]  # What the checks need: the provided code.
    protected: list[str] = []  # Its names that a student's notebook cannot rebind.
    experiment: list[int] = []
    failing: list[int] = []  # What raises in the reference too, when the experiment has not run.
    binds: dict[int, list[str]] = {}  # Names that a statement was seen to bind, though its text does not show it.
    imports: list[str] = []  # Statements that load the libraries that the solution needs.
    support: list[str] = []  # The support modules' files.
    modules: list[str] = []  # Every module that the assignment offers. A sandbox may load these before a child starts.


class Timings(Struct):
    """The seconds that the reference took, where that was noticeable. They differ from build to build."""

    statements: dict[int, float] = {}
    unfinished: list[int] = []  # Statements that no check needs, and that ran past the limit.
    calls: dict[str, float] = {}  # The slowest input, by question.
    cells: dict[int, float] = {}  # By place in the outline.
    slow_cells: list[int] = []  # Provided ones that no test needs.


class ResultsKey(Struct, kw_only=True):
    settings: Results  # Less the ranges.
    needs: list[str]  # The notebook's names that the replay uses.
    answers: list[str]  # Those that the experiment depends on.
    position: int
    starts: dict[str, list[list[int]]] = {}  # By array, then by run: the shape of the part that a replay gives.
    agreement: str  # Its source, with what it needs.


class PublicKey(Struct, kw_only=True):
    format: int = FORMAT
    title: str
    limits: Limits
    lesson: LessonKey
    probes: str
    checks: list[CheckKey]
    results: ResultsKey | None = None
    timings: Timings = field(default_factory=Timings)
    outline: Outline | None = None  # If the tests are in the notebook.

    @property
    def questions(self) -> list[CheckKey | Test | Written]:
        """Those that the notebook answers."""
        return [*self.checks, *(self.outline.questions if self.outline else [])]


class HiddenResults(Struct):
    ranges: dict[str, dict[str, Raw]]  # By check, then by array: the lowest and the highest values.
    exact: list[str]  # The checks that ask for the reference's own figures.
    replays: list[Example] = []  # By run.
    unseen: Example | None = None  # The replay of a run that is in nobody's results.


class HiddenKey(Struct, kw_only=True):
    format: int = FORMAT
    solution: list[str]  # The lesson's cells, with their answers.
    examples: dict[str, list[Example]]
    judges: dict[str, JudgeKey] = {}  # By check.
    results: HiddenResults | None = None
    outline: HiddenOutline | None = None


class _Versioned(Struct):
    format: int


Stored = TypeVar("Stored")


def decode_stored(content: bytes, kind: type[Stored], name: str, mend: str) -> Stored:
    """Read a file that an earlier run wrote."""
    codec = msgspec.json if name.endswith(".json") else msgspec.msgpack
    try:
        if (found := codec.decode(content, type=_Versioned).format) > FORMAT:
            raise GradekitError(f"{name} has format {found}, and this gradekit reads format {FORMAT}: upgrade gradekit")
        stored: Stored = codec.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise GradekitError(f"{name} is damaged ({error}): {mend}") from None
    return stored
