"""The answer key that `grade build` stores: a public part for the bundle, and a hidden part."""

from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from .errors import GradekitError
from .settings import Limits, Results

FORMAT = 1
NOTHING = Raw(msgspec.msgpack.encode(None))


class Raised(Struct):
    kind: str
    text: str
    frames: list[tuple[str, int]] = []  # File name and line, outermost first.


class Seen(Struct):
    """What a probe saw for one input."""

    value: Raw = NOTHING
    raised: Raised | None = None
    altered: list[str] = []  # The inputs that the call changed.


class Example(Struct):
    inputs: Raw
    expected: Raw
    label: str = ""


class KnownMistake(Struct):
    name: str
    hint: str
    seen: list[Seen]  # On the public inputs. Its source would give the solution away.


class CheckKey(Struct):
    id: str
    title: str
    points: float
    answer: str  # "function" or "Class.method"
    probe: str  # Empty when the answer is simply called with the inputs.
    needs: list[str]  # The notebook's names that the probe uses.
    rtol: float
    atol: float
    may_alter: list[str]
    hidden_inputs: str  # How they differ from the public ones, in words.
    public: list[Example] = []
    mistakes: list[KnownMistake] = []

    @property
    def owner(self) -> str:
        """The function, or the method's class."""
        return self.answer.partition(".")[0]


class Provided(Struct):
    """The notebook's code that is not an answer."""

    before: list[str]  # Statements that depend on no answer.
    after: list[str]
    methods: dict[str, list[str]]  # Of the classes that hold answers.
    protected: list[str]  # Names that a student's notebook cannot redefine.
    imports: list[str]  # Those that the solution needs.
    answers: list[str]


class ResultsKey(Struct):
    settings: Results
    ranges: dict[str, Raw]  # By check: the lowest and the highest values.
    needs: list[str]  # The notebook's names that the experiment uses.
    answers: list[str]  # Those that they depend on.
    agreement: str  # Its source, with what it needs.
    replays: list[Example]  # By run.


class PublicKey(Struct, kw_only=True):
    format: int = FORMAT
    title: str
    limits: Limits
    provided: Provided
    probes: str
    checks: list[CheckKey]
    results: ResultsKey | None = None
    helper_calls: dict[str, list[Example]] = {}  # What each right helper returned during the public examples.


class HiddenKey(Struct, kw_only=True):
    format: int = FORMAT
    solution: list[str]
    examples: dict[str, list[Example]]
    replays: list[Example]


class _Versioned(Struct):
    format: int


Stored = TypeVar("Stored")


def decode_stored(content: bytes, kind: type[Stored], name: str, mend: str) -> Stored:
    """Read a file that an earlier run wrote."""
    codec = msgspec.json if name.endswith(".json") else msgspec.msgpack
    try:
        if (found := codec.decode(content, type=_Versioned).format) != FORMAT:
            raise GradekitError(f"{name} has format {found}, and this gradekit reads format {FORMAT}: upgrade gradekit")
        stored: Stored = codec.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise GradekitError(f"{name} is damaged ({error}): {mend}") from None
    return stored
