"""Finds the lesson in a student's notebook: its statements, its experiment, and the place of each check."""

import ast
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from ..core.key import CheckKey
from ..core.target import Target
from .dependencies import Dependencies, reached_from
from .lesson import Lesson, constants_of, extends_itself
from .notebook import Notebook
from .statements import Function, Statement, called_name

MARKER = re.compile(r"(?i)(START|END) CODE HERE|(BEGIN|END) SOLUTION")


class Places:
    """A place is the number of the notebook's statements that come before it."""

    def __init__(self, notebook: Notebook, lesson: Lesson) -> None:
        self.notebook, self.lesson = notebook, lesson
        self.end = len(notebook.statements)
        self.originals = _originals(notebook, lesson)  # The lesson's statement for each unchanged copy.
        self.own = [statement for statement in notebook.statements if statement not in self.originals]

    def answer_index(self, answer: Target) -> int | None:
        """Of several definitions: the last that still has the lesson's markers, or else the last."""
        found = self.notebook.definitions(answer)
        cells = (self.notebook.statements[index].cell for index in found)
        marked = [index for index, cell in zip(found, cells, strict=True) if MARKER.search(self.notebook.sources[cell])]
        return max(marked or found, default=None)

    def of_check(self, check: CheckKey) -> list[int]:
        """Its own cell or, if that is gone, just after the cell that defines the answer. It may be called twice."""
        answer = Target.parse(check.answer)
        first_definition = min(self.notebook.definitions(answer), default=-1)
        calls = [index + 1 for index in self.notebook.check_calls.get(check.id, []) if index > first_definition]
        if calls:
            return sorted({calls[0], calls[-1]})
        if self.answer_index(answer) is None:
            return [self.end]
        # In the lesson, the check may wait for further answers that this one works with.
        between = range(self.lesson.position_of(answer), check.position)
        found = [self.answer_index(other) for other in self.lesson.answers if self.lesson.position_of(other) in between]
        return [self.notebook.end_of_cell(max(index for index in found if index is not None))]

    def of_experiment(self, answers: Iterable[str]) -> list[int]:
        """Where it is run or, if it is gone, just after the last of the answers that it needs."""
        found = [self.answer_index(Target.parse(answer)) for answer in answers]
        defined = [index for index in found if index is not None]
        runs = [index for index, statement in enumerate(self.notebook.statements) if statement in self.experiment]
        if runs:
            # The lesson's own cell is the likeliest to have made the results.
            copies = [index for index in runs if self.notebook.statements[index] in self.originals]
            return list(dict.fromkeys([*copies[:1], runs[0], runs[-1]]))
        return [self.notebook.end_of_cell(max(defined)) if defined else self.end]

    @cached_property
    def experiment(self) -> set[Statement]:
        """The lesson's experiment, and the student's own runs of it."""
        entries = self.lesson.experiment_entries
        found = {copy for copy, original in self.originals.items() if original in self.lesson.experiment}
        calling = [statement for statement in self.own if statement.calls and not statement.defines]
        if entries and calling:
            functions = [s for s in self.own if isinstance(s.node, Function) and s.node.name not in self.lesson.owners]
            entries = reached_from(
                entries, lambda entry: [name for s in functions if entry in s.uses for name in s.binds]
            )
            found |= {statement for statement in calling if entries.intersection(map(called_name, statement.calls))}
        return {statement for statement in found if not statement.only_defines} - self.behind_answers

    @cached_property
    def misplaced_classes(self) -> set[Statement]:
        """Copies of a provided class below a cell that adds an answer to it. They would only undo that answer."""
        found: set[Statement] = set()
        for owner in self.lesson.owners:
            is_extended = False
            for statement in (statement for statement in self.own if Target(owner) in statement.defines):
                if is_extended and statement.shape == self.lesson.blank_class(owner).shape:
                    found.add(statement)
                is_extended = is_extended or extends_itself(statement.defines[Target(owner)])
        return found

    @cached_property
    def behind_answers(self) -> set[Statement]:
        """The student's own statements that their answers seem to need."""
        return set(self.notebook.dependencies.needed_for(self.lesson.owners)).difference(self.originals)

    @cached_property
    def touching_provided(self) -> set[Statement]:
        """The student's statements that may change a provided value in place: a dict of settings, or a generator."""
        values = self.lesson.values
        if not values:
            return set()
        users = Dependencies([*self.own, *self.lesson.needed]).leading_to(values)
        return {
            statement
            for statement in self.own
            if not statement.defines
            and (statement.writes & values or (statement.uses & users and statement not in self.behind_answers))
        }

    @cached_property
    def edited(self) -> list[str]:
        """The provided names and methods of which the student has a version of their own."""
        lesson = self.lesson
        written = {name for statement in self.own for name in statement.binds | statement.changes}
        names = written & (lesson.protected - lesson.imported)
        for owner in lesson.owners:
            for member, holder in lesson.provided_members(owner, len(lesson.statements)).items():
                target = Target(owner, member)
                for index in self.notebook.definitions(target)[-1:]:
                    theirs = self.notebook.statements[index].defines.get(target)
                    if theirs and _differ(theirs, holder.defines[target]):
                        names.add(str(target))
            for index in self.notebook.definitions(Target(owner))[-1:]:
                own = constants_of(self.notebook.statements[index].defines.get(Target(owner)))
                provided = lesson.provided_constants(owner)
                names |= {
                    f"{owner}.{name}" for name in own.keys() & provided.keys() if _differ(own[name], provided[name])
                }
        return sorted(names)


def _originals(notebook: Notebook, lesson: Lesson) -> dict[Statement, Statement]:
    originals: dict[Statement, Statement] = {}
    spent: set[Statement] = set()  # A provided value is set once. A second copy is the student's own doing.
    following = 0
    for statement in notebook.statements:
        holds_answer = any(target.owner in lesson.owners for target in statement.defines)
        twins = [] if holds_answer else [twin for twin in lesson.by_shape.get(statement.shape, []) if twin not in spent]
        if twins:
            original = next((twin for twin in twins if lesson.index[twin] >= following), twins[-1])
            originals[statement], following = original, lesson.index[original] + 1
            if original in lesson.needed and not original.only_defines:
                spent.add(original)
    # The experiment's cell may also set a constant that an answer reads.
    for statement in notebook.dependencies.needed_for(lesson.owners):
        is_a_run = not lesson.experiment_entries.isdisjoint(map(called_name, statement.calls))
        if originals.get(statement) in lesson.experiment and not is_a_run:
            del originals[statement]
    return originals


@lru_cache(256)
def _differ(one: ast.AST, other: ast.AST) -> bool:
    try:
        return ast.dump(one) != ast.dump(other)
    except RecursionError:
        return True
