"""Judges one case of a test in the notebook, from the values that the child noted. Python's own rules decide."""

import datetime as dt
import marshal
import pkgutil
import reprlib
import warnings
from collections import deque
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from ..core.compare import Tolerance, first_difference
from ..core.observation import Observation, Raised
from ..core.outcome import Cause, Outcome
from ..core.outline import Assertion, Case, Expected
from ..core.report import printable
from ..core.values import Opaque, unpack_for_judging
from ..notebook.syntax import compiled
from ..sandbox.session import GARBLED
from ..sandbox.testing import CREDIT, LONGEST_NOTE, VARIABLE
from ..sandbox.wire import RunTest
from .question import UNREADABLE

SCALARS = (type(None), type(...), int, float, complex, str, bytes, np.generic, dt.date, dt.time, dt.timedelta)

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 200
_short.maxlist = _short.maxtuple = _short.maxset = _short.maxdict = 12


class Verdict(NamedTuple):
    outcome: Outcome
    share: float = 0.0  # Of the case's points.
    assertion: Assertion | None = None  # The one that failed.
    found: tuple[str, ...] = ()  # Sentences on what its holes held.
    needs_child: bool = False  # A value cannot be judged here, so the case must be run whole.

    def sealed(self) -> "Verdict":
        return self._replace(outcome=self.outcome.sealed(), found=())


def step_of(case: Case, seconds: float, *, whole: bool = False) -> RunTest:
    return RunTest(_marshalled(case.whole_code if whole else case.code), case.isolated, seconds, case.provided)


@cache
def _marshalled(code: str) -> bytes:
    return marshal.dumps(compiled(code, "<test>"))


def notes_in(observation: Observation) -> list[tuple[int, Any]]:
    """Each has the values of an assertion's holes, or None if they cannot be judged here."""
    notes = []
    for number, packed in unpack_for_judging(observation.value):
        is_short = number != VARIABLE and packed is not None and len(packed) <= LONGEST_NOTE
        values = unpack_for_judging(packed) if is_short else None
        if isinstance(values, tuple):  # Otter's blank is `...`.
            values = tuple(... if isinstance(v, Opaque) and v.kind == "ellipsis" else v for v in values)
        notes.append((int(number), values if _is_judgeable(values) else None))
    return notes


def judge(case: Case, observation: Observation, *, whole: bool = False) -> Verdict:
    try:
        if case.expected and not observation.raised:
            return _compared(case.expected, variable_in(observation)[1])
        return _judged(case, [] if whole else case.assertions, notes_in(observation), observation.raised)
    except UNREADABLE:
        return Verdict(GARBLED)


def variable_in(observation: Observation) -> tuple[bytes, Any]:
    packed = dict(unpack_for_judging(observation.value))[VARIABLE]
    return packed, unpack_for_judging(packed)


def _compared(expected: Expected, value: Any) -> Verdict:
    atol, parts = unpack_for_judging(expected.atol)
    tolerance = Tolerance(expected.rtol, atol, expected.atol_is_authors, parts)
    if difference := first_difference(unpack_for_judging(expected.value), value, tolerance):
        # Its path could tell of the right value's keys.
        return Verdict(Outcome(Cause.DIFFERENT, difference=difference._replace(path=(expected.name,))))
    return Verdict(Outcome(Cause.RIGHT), 1.0)


def _judged(case: Case, assertions: list[Assertion], notes: list[tuple[int, Any]], raised: Raised | None) -> Verdict:
    for number, values in notes:
        if number in (CREDIT, VARIABLE):
            continue
        assertion = assertions[number]
        if values is None:
            return Verdict(Outcome(Cause.DIFFERENT), assertion=assertion, needs_child=True)
        if not holds(assertion, values):
            return Verdict(Outcome(Cause.DIFFERENT), assertion=assertion, found=_found(assertion, values))
    if raised:
        return Verdict(
            Outcome(Cause.UNWRITTEN if raised.kind == "NotImplementedError" else Cause.RAISED, raised=raised)
        )
    noted = dict(notes)
    if any(assertion.required and number not in noted for number, assertion in enumerate(assertions)):
        return Verdict(GARBLED)
    if not case.gives_credit:
        return Verdict(Outcome(Cause.RIGHT), 1.0)
    if (credit := credit_in(notes, case.points)) is None:
        return Verdict(Outcome(Cause.GARBLED, detail="the test did not end in a score"))
    if credit < case.points:
        return Verdict(
            Outcome(Cause.DIFFERENT, detail=f"the test's last line gives it {credit:g} of {case.points:g} points"),
            credit / case.points,
        )
    return Verdict(Outcome(Cause.RIGHT), 1.0)


def _found(assertion: Assertion, values: tuple[Any, ...]) -> tuple[str, ...]:
    sentences = []
    for hole, value in zip(assertion.holes, values, strict=True):
        match hole.reading:
            case "value":
                sentences.append(f"`{hole.text}` is {printable(_short.repr(value))}.")
            case "kinds":
                sentences.append(f"`{hole.text}` is of type {printable(str(value[0]).removeprefix('builtins.'), 80)}.")
            case "text":
                sentences.append(f"It gives `{printable(str(value))}`.")
    return tuple(sentences)


def credit_in(notes: list[tuple[int, Any]], points: float) -> float | None:
    (value,) = dict(notes).get(CREDIT) or (None,)
    if isinstance(value, bool) or not isinstance(value, int | float | np.integer | np.floating):
        return None
    return float(value) if 0 <= value <= points + 1e-9 else None


def holds(assertion: Assertion, values: tuple[Any, ...]) -> bool:
    """The condition is the author's, and the values are plain data."""
    if len(values) != len(assertion.holes):
        raise ValueError("not one value for each hole")
    holes = {f"_{number}": value for number, value in enumerate(values)}
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(eval(_condition(assertion.condition), {"library": pkgutil.resolve_name, **holes}))
    except Exception:  # As in the notebook, an error is a failure.
        return False


@cache
def _condition(text: str) -> CodeType:
    return compile(text, "<condition>", "eval")


def _is_judgeable(value: Any) -> bool:
    """Not a table or an object, and nothing that is short to write but long to compute with."""
    if isinstance(value, np.ndarray):
        return all(map(_is_judgeable, value.flat)) if value.dtype == object else max(value.shape, default=0) < 10**4
    if isinstance(value, dict):
        return all(map(_is_judgeable, (*value, *value.values())))
    if isinstance(value, list | tuple | set | frozenset | deque):
        return all(map(_is_judgeable, value))
    return isinstance(value, SCALARS)
