"""What a report says of the notebook as a whole: each cell that did not run as written, and whose notebook it is."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..core.outcome import Cause
from ..core.report import printable
from ..notebook.notebook import LONGEST_CELL
from ..notebook.statements import Import
from .marking import Marking
from .runner import Runner
from .words import left_out, listed, raised_by_a_statement

MOST_NOTES = 5
FOR_ANOTHER_ASSIGNMENT = "The notebook seems to be for another assignment: it has little of this one in it."
FEWEST_TO_TELL = 5  # With fewer statements than this, sharing none with the lesson says nothing.


def notes_on(runner: Runner) -> Iterator[str]:
    notebook, places = runner.notebook, runner.places
    troubles = sorted(_troubles(runner))
    for cell, line, trouble in troubles[:MOST_NOTES]:
        yield trouble + notebook.line(cell, line).replace("\n", " ")
    if others := [cell for cell, *_ in troubles[MOST_NOTES:]]:
        yield f"There were errors, or statements that had to be left out, in {_cells(others)} too."
    if notebook.too_long:
        yield f"Not run, being longer than the limit of {LONGEST_CELL:,} characters: {_cells(notebook.too_long)}."
    yield from _not_run(runner)
    if places.edited:
        yield f"The provided {listed(places.edited)} took the place of the notebook's own."


def _not_run(runner: Runner) -> Iterator[str]:
    notebook, places = runner.notebook, runner.places
    tried = runner.observed.keys() | runner.setbacks.left_out.keys()
    checks = {notebook.statements[index] for calls in notebook.check_calls.values() for index in calls}
    unrun = [s for s in notebook.statements if s not in checks and places.originals.get(s, s) not in tried]
    if experiment := {statement.cell for statement in unrun if statement in places.experiment}:
        yield f"The experiment is not run when grading: {_cells(experiment)}."
    # A cell is not named for a lesson's statement that was skipped in it, such as an import for plotting.
    partly_run = {s.cell for s in notebook.statements if places.originals.get(s, s) in tried}
    skipped = {s.cell for s in unrun if s.cell not in partly_run or s not in places.originals} - experiment
    if skipped:
        reason = "so much hung or crashed" if runner.setbacks.bare else "no check needed them"
        yield f"Not run, since {reason}: {_cells(skipped)}."


def _troubles(runner: Runner) -> Iterator[tuple[int, int, str]]:
    for cell, error in runner.notebook.errors.items():
        kept = "Only what it newly defines was kept."
        yield cell, error.lineno or 1, f"A cell has a SyntaxError: {printable(error.msg, 100)}. {kept}"
    for statement in runner.notebook.statements:
        original = runner.places.originals.get(statement, statement)
        place = statement.cell, statement.node.lineno
        if stop := runner.setbacks.left_out.get(original):
            yield *place, left_out(stop)
        elif (observation := runner.observed.get(original)) and observation.raised:
            yield *place, raised_by_a_statement(observation.raised)


def _cells(numbers: Iterable[int]) -> str:
    """Such as "cells 3, 7-9"."""
    ordered = sorted(set(numbers))
    runs = [[number for _, number in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    text = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
    return f"{'cell' if len(ordered) == 1 else 'cells'} {printable(text, 500)}"


def is_for_another_assignment(marking: Marking) -> bool:
    """Most answers are not there at all, or nothing passes in a notebook that shares nothing with the lesson."""
    places, outcomes = marking.runner.places, marking.outcomes
    absent = {q.answer.owner for q in marking.questions if outcomes[q.id].cause is Cause.ABSENT}
    if 2 * len(absent) > len(places.lesson.owners):
        return True
    shared = [copy for copy in places.originals if not isinstance(copy.node, Import)]
    others = [statement for statement in places.own if not statement.only_defines]
    return not (shared or any(outcomes[q.id].passed for q in marking.questions)) and len(others) >= FEWEST_TO_TELL
