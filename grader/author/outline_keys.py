"""Makes the key of an assignment whose tests are in the notebook, and notes what its author should know."""

import ast
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from importlib import metadata

from msgspec.structs import replace

from ..core.files import Files
from ..core.key import PublicKey
from ..core.outline import HiddenOutline, Outline, OutlineCell, Role, Test
from ..grading.cell_plan import Ending, Variation
from ..grading.cell_runner import CellRunner
from ..grading.stage import Stage
from ..notebook.cells import Cell
from ..notebook.notebook import Notebook
from ..notebook.statements import Import, Statement
from ..sandbox.base import Sandbox
from .formats.draft import Draft
from .libraries import Libraries
from .progress import with_progress
from .settling import Settler, failures_in


class OutlineMaker:
    def __init__(self, key: PublicKey, draft: Draft, beside: Files, hidden_beside: Files, sandbox: Sandbox) -> None:
        """It adds the outline to `key`."""
        self.draft, self.key = draft, key
        self.answers = [p for p, cell in enumerate(draft.cells) if cell.role is Role.ANSWER and cell.kind == "code"]
        self.solution = notebook_of(draft)
        tests = [
            Test(id=t.id, title=t.title, points=t.points, cell=t.cell, cases=[], all_or_nothing=t.all_or_nothing)
            for t in draft.tests
        ]
        self.outline = Outline(cells=list(self._cells()), tests=tests, written=draft.written, files=sorted(beside))
        self.hidden = HiddenOutline(
            solution={place: draft.cells[place].solution for place in self.answers},
            cases={},
            files=hidden_beside,
            seeding={place: cell.seeding for place, cell in enumerate(draft.cells) if cell.seeding},
        )
        key.outline = self.outline
        libraries = self._libraries([*beside, *hidden_beside, *key.lesson.support])
        # The reference's values are cut down to size only once they have been seen.
        roomy = replace(key, limits=replace(key.limits, reply_mb=50 * key.limits.reply_mb))
        stage = Stage(roomy, self.outline, self.hidden, sandbox, beside)
        self.settler = Settler(stage, draft, self.solution, libraries)

    def make(self) -> list[str]:
        """Return remarks."""
        remarks = list(self.draft.remarks)
        self.hidden.cases = public = self.settler.settle_all({test.id: test.cases for test in self.draft.tests})
        remarks += [trouble for _, trouble in sorted(self.settler.troubles.items())]
        if any(test.public != test.cases for test in self.draft.tests):
            public, run = self.settler.settle({test.id: test.public for test in self.draft.tests})
            for name in failures_in(run):
                remarks.append(f"The public part of {name} fails without a hidden test, so the self-check omits it.")
                public[name] = []
        for test in self.outline.tests:
            test.cases = public[test.id]
        self._find_dependencies()
        self._note_modules()
        return [*remarks, *self._gaps(), *self._how_judged()]

    def _libraries(self, files: list[str]) -> Libraries:
        cases = [case for test in self.draft.tests for case in test.cases]
        imports = [s for s in Notebook.of_code([case.code for case in cases]).statements if isinstance(s.node, Import)]
        shared = Notebook.of_code([case.code for case in cases if not case.isolated]).statements
        shown = notebook_of(self.draft, blank=self.answers).statements + imports
        own = {part.removesuffix(".py") for name in files if name.endswith(".py") for part in name.split("/")}
        self.own_modules = own | {"selfcheck", "grader"}
        libraries = Libraries(shown, self.solution.statements + shared, own | {"selfcheck"})
        # The key is public, so it does not name what only the solution imports.
        modules = filter(libraries.is_installed, (module for statement in shown for module in _modules_in(statement)))
        offered = {name for module in modules for name in (module, module.partition(".")[0])}
        self.key.lesson.modules = sorted({*self.key.lesson.modules, *offered})
        return libraries

    def _cells(self) -> Iterator[OutlineCell]:
        shown = "\n".join([*(cell.blank for cell in self.draft.cells), *(test.shown for test in self.draft.tests)])
        told = set(re.findall(r"\w+", shown))
        for cell in self.draft.cells:
            statements = [s for s in self.solution.statements if s.cell == cell.number]
            made = OutlineCell(role=cell.role, is_code=cell.kind == "code", text=cell.blank)
            made.labels = [cell.id, *cell.labels]
            if cell.role is Role.ANSWER:
                defined = {target.short_name for statement in statements for target in statement.defines}
                made.names = sorted(defined.union(*(statement.binds for statement in statements)) & told)
            yield made

    def _find_dependencies(self) -> None:
        for place in with_progress(self.answers, "Finding what each test needs", "answer"):
            if later := [test for test in self.outline.tests if test.cell > place]:
                failed = failures_in(self.settler.run(self.hidden.cases, notebook_of(self.draft, blank=[place])))
                for test in (test for test in later if test.id in failed):
                    test.depends_on.append(place)
        for test, draft in zip(self.outline.tests, self.draft.tests, strict=True):
            names = self.outline.cells[test.depends_on[-1]].names if test.depends_on else []
            named = [name for name in names if re.search(rf"\b{name}\b", draft.shown)] or names
            test.title = test.title or (f"Tests of {', '.join(named[:3])}" if named else "Tests")

    def _note_modules(self) -> None:
        """Libraries load much of themselves only when they are first used, which each child would pay for."""
        drawing = [place for written in self.outline.written for place in written.cells if place in self.answers]
        last = max([*drawing, *(test.cell for test in self.outline.tests)], default=0)
        variation = Variation(last, keep_figures=drawing, lists_modules=True)
        run = CellRunner(self.settler.stage, self.solution, {}, judges_whole=False).run(self.hidden.cases, variation)
        loaded = max(
            (seen.bound for item, seen in run.observed.items() if isinstance(item, Ending)), key=len, default=[]
        )
        libraries = (sys.stdlib_module_names | metadata.packages_distributions().keys()) - self.own_modules
        self.hidden.modules = [name for name in loaded if name.partition(".")[0] in libraries]

    def _gaps(self) -> Iterator[str]:
        def cells(places: list[int]) -> str:
            numbers = ", ".join(str(self.draft.cells[place].number) for place in places)
            return f"cells {numbers}" if len(places) > 1 else f"cell {numbers}"

        by_hand = {place for written in self.outline.written for place in written.cells}
        tested = {place for test in self.outline.tests for place in test.depends_on}
        checked = {name for check in self.key.checks for name in check.answer.split(".")}
        untested = [
            p for p in self.answers if p not in tested | by_hand and checked.isdisjoint(self.outline.cells[p].names)
        ]
        if untested:
            yield f"No test depends on the answer in {cells(untested)}."
        if free := [test.id for test in self.outline.tests if not test.depends_on]:
            yield f"No one blank answer makes these fail: {', '.join(free)}."
        if skipped := self.key.timings.slow_cells:
            yield f"Slow, and not run when grading unless an answer uses the results: {cells(skipped)}."

    def _how_judged(self) -> Iterator[str]:
        split, whole = Counter[str](), Counter[str]()
        for trying, splitter in self.settler.splitters({test.id: test.cases for test in self.draft.tests}).items():
            split[trying.test] += len((case := splitter.case()).assertions)
            whole[trying.test] += sum(
                isinstance(node, ast.Assert | ast.Raise) for node in ast.walk(ast.parse(case.code))
            )
            if splitter.choices.as_written:
                yield f"A test of {trying.test} passes only as written, so an answer could redefine what it uses."
        if total := split.total() + whole.total():
            rest = f" The rest, in {', '.join(+whole)}, run in the student's process." if whole.total() else ""
            yield f"The grader itself judges {split.total()} of {total} assertions.{rest}"


def notebook_of(draft: Draft, blank: Collection[int] = (), edits: dict[int, str] | None = None) -> Notebook:
    """The solution, with some answers left blank or replaced."""
    cells = []
    for place, cell in enumerate(draft.cells):
        text = (edits or {}).get(
            place, cell.solution if cell.role is Role.ANSWER and place not in blank else cell.blank
        )
        cells.append(Cell(cell.number, cell.kind == "code" and cell.role is not Role.TEST, text, (cell.id,)))
    return Notebook(cells)


def _modules_in(statement: Statement) -> Iterator[str]:
    yield from statement.modules
    for node in ast.walk(statement.node):
        yield from Statement(node, "").modules if isinstance(node, Import) else ()
