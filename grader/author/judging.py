"""Whether a check's judge, expected exceptions or test of distribution can work on what the reference gives."""

import tempfile
from contextlib import chdir
from fractions import Fraction

from ..core.errors import GradekitError
from ..core.files import Files
from ..core.key import Example, JudgeKey
from ..core.layout import CHECKS
from ..core.values import unpack_for_judging
from ..notebook.statements import Function, Statement
from ..questions.distribution import entries_over_draws, rejected_gap
from ..questions.judge import Judge
from .checks import Check, first_line
from .code import Script, support_modules

WIDEST_GAP = 0.5  # A test that lets a greater share of the draws be misplaced tells too little.


def judge_key(check: Check, examples: list[Example], script: Script, probes: list[Statement], files: Files) -> JudgeKey:
    name = getattr(check.judge, "__name__", "")
    if name not in script.functions:
        raise GradekitError(f"{check.place}: a judge must be defined with `def` at the top level of {CHECKS}")
    if any(isinstance(statement.node, Function) and statement.node.name == name for statement in probes):
        raise GradekitError(f"{check.place}: a probe uses the judge `{name}`, and students can read probes. Part them")
    needed = script.needed_for(name)
    if support_modules([statement.node for statement in needed], files):
        raise GradekitError(f"{check.place}: `{name}` runs in the grader, so it cannot use support modules")
    key = JudgeKey(name, script.source_of(needed), first_line(check.judge))
    # Grading may start in any folder, so a judge that reads data/ must fail now.
    with tempfile.TemporaryDirectory(prefix="gradekit-") as elsewhere, chdir(elsewhere):
        judge = Judge(key)
        for example in examples:
            if not example.raises and (problem := _objection(judge, example)):
                raise GradekitError(f"{check.place}: on {example.label}, the judge `{name}` {problem}")
    return key


def _objection(judge: Judge, example: Example) -> str:
    try:
        return "" if judge.accepts(example, example.expected) else "rejects the reference's own result"
    except Exception as error:
        return f"fails on the reference's own result: {type(error).__name__}: {error}"


def refuse_unused_exceptions(check: Check, examples: list[Example]) -> None:
    for name in check.exception_names:
        if not any(example.raises == name for example in examples):
            raise GradekitError(f"{check.place}: the reference never raises {name}. Add an input on which it does")


def refuse_untestable_draws(check: Check, examples: list[Example]) -> None:
    for example in (example for example in examples if not example.raises):
        columns = entries_over_draws(unpack_for_judging(example.expected)) or {}
        entries = (entry for column in columns.values() for entry in column)
        if not columns or not all(isinstance(entry, int | float | Fraction | str | None) for entry in entries):
            raise GradekitError(
                f"{check.place}: on {example.label}, the reference's draws are not numbers or text, or arrays of those "
                "with one shape. Return such figures from a probe"
            )
        if rejected_gap(check.draws, check.false_rejections / len(examples) / len(columns)) > WIDEST_GAP * check.draws:
            raise GradekitError(f"{check.place}: {check.draws} draws would let most wrong answers pass. Ask for more")
