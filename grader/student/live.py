"""What the cell under each answer calls: a check of the running notebook's own definitions."""

import linecache
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

from ..core.observation import Observation, Raised
from ..core.outcome import Cause, Outcome
from ..grading.words import UNJUDGED, explain
from ..notebook.dependencies import reached_from
from ..notebook.lesson import Lesson
from ..questions.call import CallQuestion, call_questions
from ..sandbox.examples import example_of
from ..sandbox.probing import Namespace, observe, seeded
from .console import say
from .live_tests import tried
from .provided import provided_code
from .selfcheck import FURTHER_INPUTS, public_key

NOTEBOOK_FILES = ("ipykernel_", "<ipython-input")


def check(name: str) -> None:
    """Try an answer on the public examples, and show a pass, or the first difference and a hint."""
    namespace = sys._getframe(1).f_globals
    outline = public_key().outline
    tests = {test.id: test for test in outline.tests} if outline else {}
    if name in tests:
        say(tried(tests[name], namespace, _locate))
        return
    question = _find(name)
    outcome = _outcome(question, namespace)
    if outcome.cause is Cause.UNJUDGED:
        say(f"? {name}\n{UNJUDGED}")
        return
    if outcome.passed:
        further = f"\n{FURTHER_INPUTS}" if question.check.has_hidden_inputs else ""
        say(f"✓ {name} passes all {len(question.check.public)} public examples.{further}")
        return
    if not question.is_unwritten(outcome) and (helpers := _failing_helpers(question, namespace)):
        outcome = Outcome(Cause.BLOCKED, helpers=helpers)
    say(f"✗ {name}\n{explain(question.check, outcome, _locate)}")
    if outcome.raised and outcome.raised.undefined in question.needs:
        say("Run the cells above.")
    if outcome.mistake:
        say(f"Hint: {outcome.mistake.hint}")


def example(name: str, number: int = 1) -> tuple[dict[str, Any], Any]:
    """The inputs of a public example, and what a right answer gives: for a random one, a list of its draws.

    A method's inputs are the arguments of the example's last call of it, with `self` ready for that call.
    """
    return example_of(_find(name).check, number, public_key().probes, sys._getframe(1).f_globals)


class _Assignment(NamedTuple):
    lesson: Lesson
    questions: list[CallQuestion]
    probes: Namespace


@cache
def _assignment() -> _Assignment:
    key = public_key()
    probes: Namespace = {}
    exec(compile(key.probes, "probes", "exec"), probes)
    return _Assignment(Lesson(key.lesson, key.timings), call_questions(key, None), probes)


def _find(name: str) -> CallQuestion:
    questions = {question.id: question for question in _assignment().questions}
    if name not in questions:
        raise ValueError(f"there is no check {name!r}; the checks are {', '.join(questions)}")
    return questions[name]


def _outcome(question: CallQuestion, namespace: Namespace) -> Outcome:
    outcome = _attempt(question, namespace, afresh=False)
    if outcome.passed or outcome.never_ran or not _assignment().lesson.values:
        return outcome
    again = _attempt(question, namespace, afresh=True)
    return again if again.passed else outcome


def _attempt(question: CallQuestion, namespace: Namespace, *, afresh: bool) -> Outcome:
    lesson, _, probes = _assignment()

    def observations() -> list[Observation]:
        assert question.public
        return list(observe(question.public, probes, namespace))

    with seeded(0), provided_code(lesson, question.position, namespace, afresh=afresh):
        found = observations()
        if any(one.raised and one.raised.kind == "RuntimeError" for one in found):
            # Jupyter's event loop is running in this thread, so asynchronous code needs another.
            with suppress(RuntimeError), ThreadPoolExecutor(1) as pool:  # JupyterLite can start none.
                found = pool.submit(observations).result()
    return question.judge(found, hidden=False)


def _locate(raised: Raised) -> str:
    own = [frame for frame in raised.frames if any(sign in frame.file for sign in NOTEBOOK_FILES)]
    if not own:
        return ""
    innermost = own[-1]
    return f"\nIn line {innermost.line}: {linecache.getline(innermost.file, innermost.line).strip()}"


def _failing_helpers(question: CallQuestion, namespace: Namespace) -> tuple[str, ...]:
    lesson, questions, probes = _assignment()
    classes = [_members(namespace[owner]) for owner in lesson.owners if isinstance(namespace.get(owner), type)]

    def mentions(name: str) -> Iterator[str]:
        for function in (scope.get(name) for scope in (namespace, probes, *classes)):
            if isinstance(function, type):  # Python calls these without anyone naming them.
                yield from (member for member in _members(function) if member.startswith("__"))
            yield from _names_in(getattr(getattr(function, "__wrapped__", function), "__code__", None))

    reached = reached_from([question.check.probe, question.answer.short_name], mentions)
    earlier = questions[: questions.index(question)]
    helpers = [other for other in earlier if other.answer != question.answer and other.answer.short_name in reached]
    return tuple(dict.fromkeys(helper.check.answer for helper in helpers if not _outcome(helper, namespace).passed))


def _members(owner: type) -> Namespace:
    """With those that it inherits, unless from `object`."""
    return {name: member for base in reversed(owner.__mro__[:-1]) for name, member in vars(base).items()}


def _names_in(code: object) -> Iterator[str]:
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from _names_in(constant)
