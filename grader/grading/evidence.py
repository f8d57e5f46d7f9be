"""What a class keeps beside each score: the code that was graded, where it failed, and what the failure was like."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from ..core.files import digest
from ..core.likeness import likeness_of
from ..core.outline import Test
from ..core.target import Target
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..questions.call import CallQuestion
from ..questions.cases import notes_in, variable_in
from ..questions.question import UNREADABLE
from . import excerpts
from .cell_diagnosis import CellDiagnosis
from .cell_marking import CellMarking
from .cell_plan import Trying
from .diagnosis import Diagnosis
from .excerpts import Excerpt, Line, lines_of, lines_of_cell
from .marking import Marking

BLANK = "blank"  # The symptom of every answer that is not written.


class Evidence(Struct):
    excerpts: list[Excerpt] = []
    cells: list[int] = []  # Those of the excerpts.
    failing: list[Line] = []
    symptom: str = ""  # The same for answers that went wrong in the same way. It may tell of hidden inputs.
    # With these two, a regrade can leave a check alone.
    cause: str = ""
    doubts: list[str] = []


def of_check(marking: Marking, question: CallQuestion) -> Evidence:
    notebook, outcome = marking.runner.notebook, marking.outcomes[question.id]
    if outcome.passed:
        evidence = _evidence(notebook, _lines_behind(marking, question, {question.answer.short_name}))
    else:
        evidence = _of_failed_check(marking, question)
    evidence.cause = outcome.cause.name
    evidence.doubts = list(Diagnosis(marking, question).doubts())
    return evidence


def _of_failed_check(marking: Marking, question: CallQuestion) -> Evidence:
    notebook, outcome = marking.runner.notebook, marking.outcomes[question.id]
    stood_in = {Target.parse(helper).short_name for helper in outcome.helpers}
    names = marking.names_behind(question) - stood_in
    lines, failing = list(_lines_behind(marking, question, names)), []
    if outcome.raised and (place := notebook.place_of(outcome.raised)):
        failing.append(place)
    for number, error in notebook.errors.items():
        if any(cell.number == number for name in names for cell in notebook.cells_that_seem_to_define(name)):
            lines += lines_of_cell(notebook, number)
            failing.append((number, error.lineno or 1))
    importing = [statement for statement in notebook.statements if statement.binds & names]
    evidence = _evidence(notebook, lines, failing, excerpts.of_modules(marking.runner.modules, importing))
    if question.is_unwritten(outcome) and not notebook.errors:
        evidence.symptom = BLANK
    elif outcome.mistake:
        evidence.symptom = digest(outcome.mistake.name)
    else:
        evidence.symptom = digest(outcome.cause.name, outcome.detail, outcome.digest)
    return evidence


def _lines_behind(marking: Marking, question: CallQuestion, names: set[str]) -> Iterator[Line]:
    """Of a function that is defined several times, only the definitions that count at its check and at the end."""
    places, lesson = marking.runner.places, marking.runner.setting.lesson
    names = names - lesson.protected
    assigned = names | {question.answer.owner}
    for place in {*question.places(places), places.end}:
        own = [statement for statement in places.notebook.statements[:place] if statement not in places.originals]
        for statement in own:
            if not statement.defines and not assigned.isdisjoint(statement.binds | statement.changes):
                yield from lines_of(statement)
        in_force = {target: statement for statement in own for target in statement.defines}
        for target, statement in in_force.items():
            is_provided = target.member in lesson.provided_members(target.owner, question.position)
            if target.short_name not in names or is_provided:
                continue
            lines = lines_of(statement, statement.defines[target])
            holds_answers = any(answer.member and Target(answer.owner) == target for answer in lesson.answers)
            yield from lines[:1] if holds_answers else lines  # Of such a class, only the methods that matter.


def of_test(marking: CellMarking, test: Test) -> Evidence:
    runner, notebook = marking.runner, marking.runner.notebook
    lines, is_blank = [], False
    if test.depends_on:
        own = test.depends_on[-1]
        names = marking.outline.cells[own].names
        for cell in runner.alignment.answer_at(own):
            lines += lines_of_cell(notebook, cell.number) if cell.is_code else []
        for statement in runner.work.redefinitions(names, test.cell):  # The test is tried with these too.
            lines += lines_of(statement)
        is_blank = runner.alignment.is_blank(own) and not runner.work.written_elsewhere(names)
    if marking.passes(test):
        return _evidence(notebook, lines)
    replaced = marking.stood_in.get(test.id, [])
    upstream = [one for one in CellDiagnosis(marking).upstream(test) if marking.first.places[one] not in replaced]
    lines += [line for statement in upstream for line in lines_of(statement)]
    failing = list(_failing_in_test(marking, test, upstream))
    failing += [(cell, error.lineno or 1) for cell, error in notebook.errors.items() if (cell, 1) in lines]
    evidence = _evidence(notebook, lines, failing, excerpts.of_modules(runner.modules, upstream))
    evidence.symptom = BLANK if is_blank else digest(*_signs_in_test(marking, test, upstream))
    return evidence


def _failing_in_test(marking: CellMarking, test: Test, upstream: list[Statement]) -> Iterator[Line]:
    run, notebook = marking.runs[test.id], marking.runner.notebook
    errors = [verdict.outcome.raised for verdict in marking.verdicts(test)]
    yield from filter(None, (notebook.place_of(error) for error in errors if error))
    for statement in upstream:
        if statement in run.left_out or (statement in run.observed and run.observed[statement].raised):
            yield statement.cell, statement.node.lineno


def _signs_in_test(marking: CellMarking, test: Test, upstream: list[Statement]) -> Iterator[str]:
    """What each case observed, and what the answer raised before them."""
    run = marking.runs[test.id]
    cases = [Trying(test.id, number) for number in range(len(marking.cases[test.id]))]
    for trying, case in zip(cases, marking.cases[test.id], strict=True):
        yield run.verdicts[trying].outcome.cause.name
        with suppress(*UNREADABLE):
            yield likeness_of(variable_in(run.observed[trying])[1] if case.expected else notes_in(run.observed[trying]))
    for item in (*upstream, *cases):
        if item in run.observed and (raised := run.observed[item].raised):
            yield f"{raised.kind} {raised.text}"


def _evidence(
    notebook: Notebook, lines: Iterable[Line], failing: Iterable[Line] = (), modules: Iterable[Excerpt] = ()
) -> Evidence:
    lines, failing = list(lines), list(failing)
    shown = excerpts.cut_to_size([*excerpts.of_notebook(notebook, lines, failing), *modules])
    return Evidence(shown, sorted({cell for cell, _ in lines}), failing)
