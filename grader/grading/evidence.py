"""What a class keeps beside each score: the code that was graded, where it failed, and what the failure was like."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from ..core.files import Files, digest
from ..core.likeness import likeness_of
from ..core.outcome import Outcome
from ..core.outline import Test
from ..core.target import Target
from ..notebook.notebook import Notebook
from ..notebook.statements import Statement
from ..questions.call import CallQuestion
from ..questions.cases import notes_in, variable_in
from ..questions.question import UNREADABLE
from .cell_diagnosis import CellDiagnosis
from .cell_marking import CellMarking
from .cell_plan import Trying
from .diagnosis import Diagnosis
from .marking import Marking

BLANK = "blank"  # The symptom of every answer that is not written.
MOST_CODE = 20_000

Line = tuple[int, int]  # A cell's number, and a line's in it.


class Excerpt(Struct):
    place: str  # Such as "cell 12", or a file's name.
    first_line: int
    text: str
    failing: list[int] = []


class Evidence(Struct):
    excerpts: list[Excerpt] = []
    cells: list[int] = []  # Those of the excerpts.
    failing: list[Line] = []
    symptom: str = ""  # The same for answers that went wrong in the same way. It may tell of hidden inputs.
    cause: str = ""  # These two let a regrade leave a check alone.
    doubts: list[str] = []


def of_check(marking: Marking, question: CallQuestion) -> Evidence:
    evidence = _code_of_check(marking, question)
    evidence.cause, evidence.doubts = (
        marking.outcomes[question.id].cause.name,
        list(Diagnosis(marking, question).doubts()),
    )
    return evidence


def _code_of_check(marking: Marking, question: CallQuestion) -> Evidence:
    notebook, outcome = marking.runner.notebook, marking.outcomes[question.id]
    names = {question.answer.short_name}
    if not outcome.passed:
        names |= marking.names_behind(question) - {Target.parse(helper).short_name for helper in outcome.helpers}
    lines = set(_lines_behind(marking, question, names))
    if outcome.passed:
        return _evidence(notebook, lines, [], {})
    failing = [place] if outcome.raised and (place := notebook.place_of(outcome.raised)) else []
    for name in names if notebook.errors else ():
        for cell in (cell for cell in notebook.cells_that_seem_to_define(name) if cell.number in notebook.errors):
            lines.update(_whole_cell(notebook, cell.number))
            failing.append((cell.number, notebook.errors[cell.number].lineno or 1))
    imported = {module for statement in notebook.statements if statement.binds & names for module in statement.modules}
    evidence = _evidence(notebook, lines, failing, _own_modules(marking.runner.modules, imported))
    evidence.symptom = BLANK if question.is_unwritten(outcome) and not notebook.errors else _symptom_of(outcome)
    return evidence


def _symptom_of(outcome: Outcome) -> str:
    if outcome.mistake:
        return digest(outcome.mistake.name)
    return digest(outcome.cause.name, outcome.detail, outcome.digest)


def _lines_behind(marking: Marking, question: CallQuestion, names: set[str]) -> Iterator[Line]:
    """Of a function that is defined several times, only the definitions that count at its check and at the end."""
    places, lesson = marking.runner.places, marking.runner.setting.lesson
    statements, owner = places.notebook.statements, question.answer.owner
    for place in {*question.places(places), places.end}:
        in_force: dict[Target, tuple[Statement, int, int]] = {}
        for statement in (statement for statement in statements[:place] if statement not in places.originals):
            for target, node in statement.defines.items():
                first = min(part.lineno for part in (node, *node.decorator_list))
                in_force[target] = statement, first, node.end_lineno or first
            if not statement.defines and (statement.binds | statement.changes) & {*names, owner} - lesson.protected:
                yield from _lines_of(statement)
        for target, (statement, first, last) in in_force.items():
            if target.short_name not in names or target.short_name in lesson.protected:
                continue
            if target.member in lesson.provided_members(target.owner, question.position):
                continue
            has_methods = any(other.owner == target.owner and other.member for other in statement.defines)
            if has_methods and not target.member and target.owner in lesson.owners - {question.check.answer}:
                last = first  # Only the methods that matter are shown.
            yield from ((statement.cell, line) for line in range(first, last + 1))


def of_test(marking: CellMarking, test: Test) -> Evidence:
    runner = marking.runner
    own = [cell for place in test.depends_on[-1:] for cell in runner.alignment.answer_at(place) if cell.is_code]
    lines = {line for cell in own for line in _whole_cell(runner.notebook, cell.number)}
    names = marking.outline.cells[test.depends_on[-1]].names if test.depends_on else []
    elsewhere = runner.work.redefinitions(names, test.cell)  # The test is tried with these too.
    lines.update(line for statement in elsewhere for line in _lines_of(statement))
    if marking.passes(test):
        return _evidence(runner.notebook, lines, [], {})
    replaced = marking.stood_in.get(test.id, [])
    upstream = [s for s in CellDiagnosis(marking).upstream(test) if marking.first.places[s] not in replaced]
    lines.update(line for statement in upstream for line in _lines_of(statement))
    imported = {module for statement in upstream for module in statement.modules}
    failing = list(_failing_in_test(marking, test, upstream))
    failing += [(cell, error.lineno or 1) for cell, error in runner.notebook.errors.items() if (cell, 1) in lines]
    evidence = _evidence(runner.notebook, lines, failing, _own_modules(runner.modules, imported))
    is_blank = test.depends_on and runner.alignment.is_blank(test.depends_on[-1])
    is_blank = is_blank and not runner.work.written_elsewhere(names)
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


def _lines_of(statement: Statement) -> Iterator[Line]:
    nodes = [statement.node, *statement.inner]
    first = min(part.lineno for part in (statement.node, *getattr(statement.node, "decorator_list", ())))
    return ((statement.cell, line) for line in range(first, max(node.end_lineno or first for node in nodes) + 1))


def _whole_cell(notebook: Notebook, cell: int) -> Iterator[Line]:
    return ((cell, line) for line in range(1, notebook.sources.get(cell, "").rstrip().count("\n") + 2))


def _own_modules(modules: Files, imported: set[str]) -> Files:
    return {name: code for name, code in modules.items() if name.removesuffix(".py").replace("/", ".") in imported}


def _evidence(notebook: Notebook, lines: set[Line], failing: list[Line], modules: Files) -> Evidence:
    evidence, room = Evidence(cells=sorted({cell for cell, _ in lines}), failing=failing), MOST_CODE
    excerpts = list(_excerpts(notebook, lines.union(failing), failing))
    excerpts += [Excerpt(name, 1, code.decode(errors="replace")) for name, code in modules.items()]
    for excerpt in excerpts:
        if len(excerpt.text) > room:
            excerpt.text = f"{excerpt.text[:room]}\n[cut short]"
        evidence.excerpts.append(excerpt)
        if (room := room - len(excerpt.text)) < 0:
            break
    return evidence


def _excerpts(notebook: Notebook, lines: Iterable[Line], failing: list[Line]) -> Iterator[Excerpt]:
    """Lines with only empty ones between them go together."""
    by_cell: dict[int, list[int]] = {}
    for cell, line in sorted(lines):
        by_cell.setdefault(cell, []).append(line)
    for cell, numbers in by_cell.items():
        text, first = notebook.sources.get(cell, "").split("\n"), numbers[0]
        for last, following in zip(numbers, [*numbers[1:], 0], strict=True):
            if not following or "".join(text[last : following - 1]).strip():
                marked = [line for at, line in failing if at == cell and first <= line <= last]
                yield Excerpt(f"cell {cell}", first, "\n".join(text[first - 1 : last]), marked)
                first = following
