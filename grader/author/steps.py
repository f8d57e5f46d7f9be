"""The slow steps of a build: the recipes and the experiment. Each reruns only when what it depends on changed."""

import io
import os
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np

from ..core.archive import Upload
from ..core.assignment import Assignment, Step
from ..core.errors import GradekitError, Unreadable
from ..core.files import Files, digest, matching, read_folder, unzipped, with_unix_line_ends, write_folder, zipped
from ..core.layout import RECIPES, REPEATS, RESULTS, SETTINGS
from ..core.settings import Results
from ..notebook.notebook import Notebook
from ..notebook.statements import Import, Statement
from ..questions.arrays import Arrays, read_arrays
from ..questions.ranges import mean_figure
from ..sandbox.base import child_environment, python_command
from ..sandbox.wire import Run
from .bundle import bundle_files
from .code import Script, attributes_of, meaning, support_modules
from .drift import alike
from .source import EXPERIMENT, Source
from .worker import Task

OUTPUT_FOLDERS = {
    "data": "data",
    "asserts": "asserts",
    "figures": "student_template/figures",
    "private": "reference/private",
}


class Steps:
    """Adds each step's outputs to `files`."""

    def __init__(self, old: Assignment, source: Source, force: bool, say: Callable[[str], None]) -> None:
        self.old, self.source, self.force, self.say = old, source, force, say
        self.files = dict(old.sources)
        self.done: dict[str, Step] = {}

    def run_recipes(self) -> None:
        if RECIPES in self.files:
            script = Script(RECIPES, self.files)
            for name in script.functions:
                if not name.startswith("_"):
                    self._run_recipe(name, script.needed_for(name))

    def _run_recipe(self, name: str, recipe: list[Statement]) -> None:
        notebook = self._needed_for(attributes_of("solution", recipe), self.source.notebook.statements)

        def make() -> Files:
            written = self._execute(self._task(notebook, notebook, recipes=_runs(recipe), recipe=name))
            return {
                f"{home}/{name}": content
                for folder, home in OUTPUT_FOLDERS.items()
                for name, content in _inside(folder, written).items()
            }

        self._step(f"recipe {name}", notebook + recipe, make)

    def keep_all(self) -> None:
        """Take each step's stored outputs as they are."""
        self.done = {name: step for name, step in self.old.lock.steps.items() if step.fingerprint}
        self.files |= {path: self.old.files[path] for step in self.done.values() for path in step.outputs}

    def _needed_for(self, names: Iterable[str], statements: list[Statement]) -> list[Statement]:
        """A magic may come from any import, and a module from any %%writefile."""
        needed = set(self.source.notebook.dependencies.needed_for(names))
        extras = {s for s in statements if s.magic and s.magic[0] in ("writefile", "pylab", "load_ext", "run")}
        if any(statement.magic for statement in needed):
            extras |= {statement for statement in statements if isinstance(statement.node, Import)}
        return [statement for statement in self.source.notebook.statements if statement in needed | extras]

    def run_experiment(self, settings: Results, dispensable: set[Statement]) -> None:
        """All that comes before it runs too, as in Jupyter, but for the slow or failing statements in `dispensable`."""
        if not (own := self.source.experiment):
            raise GradekitError(f'{self.source.name}: give the cell that writes results/ the tag "{EXPERIMENT}"')
        everything = self.source.notebook.statements
        checks = {everything[index] for calls in self.source.notebook.check_calls.values() for index in calls}
        before = [statement for statement in everything[: everything.index(own[-1]) + 1] if statement not in checks]
        needed = {*own, *self._needed_for((name for statement in own for name in statement.uses), before)}
        running = [s for s in everything if s in needed or (s in before and s not in dispensable)]
        # A definition matters only if something uses it. Any other statement may have an effect that no name shows.
        acting = [statement for statement in running if statement in own or not statement.only_defines]
        deciding = {*acting, *self._needed_for((name for statement in acting for name in statement.uses), before)}
        figures = [check.array for check in settings.checks] if settings.repeats > 1 else []
        declared = repr((settings.arrays, settings.runs, settings.repeats, figures))
        # A seeded experiment is run twice to show that it is, unless its replay will.
        task = self._task(running, needed, repeats=settings.repeats if settings.repeats > 1 or settings.replay else 2)
        statements = [statement for statement in everything if statement in deciding]
        self._step("experiment", statements, lambda: self._experiment(task, settings), declared)

    def _task(self, statements: list[Statement], needed: Collection[Statement], **more: Any) -> Task:
        used = {name for statement in needed for name in statement.uses}
        essential = {s for s in needed if not isinstance(s.node, Import) or s.binds & used}
        optional = [index for index, statement in enumerate(statements) if statement not in essential]
        return Task(
            _runs(statements),
            optional,
            cell_places(self.source.name, self.source.notebook) | {RECIPES: RECIPES},
            **more,
        )

    def _experiment(self, task: Task, settings: Results) -> Files:
        written, repeats = self._execute(task), task.repeats
        names = tuple(array.file for array in settings.arrays.values())
        zips = [zipped(matching(_inside(f"results-{repeat}", written), names)) for repeat in range(repeats)]
        arrays = [reference_arrays(content, settings) for content in zips]
        if settings.repeats > 1:
            figures: Any = {c.array: [mean_figure(settings, c.array, one) for one in arrays] for c in settings.checks}
            np.savez(saved := io.BytesIO(), **figures)
            return {RESULTS: zips[0], REPEATS: saved.getvalue()}
        if not alike(RESULTS, zips[0], zips[-1]):
            mend = f"Seed it, or set `repeats = 30` under [results] in {SETTINGS}"
            raise GradekitError(
                f"{self.source.place_of(self.source.experiment[-1])}: the experiment is not deterministic. {mend}"
            )
        return {RESULTS: zips[0]}

    def _step(self, name: str, statements: list[Statement], make: Callable[[], Files], settings: str = "") -> None:
        nodes = [statement.node for statement in statements]
        code = repr(meaning(nodes + support_modules(nodes, self.files)))
        generated = {path for step in self.done.values() for path in step.outputs}
        inputs = [
            path
            for path in sorted(self.files)
            if (PurePosixPath(path).name in code if path in generated else path.startswith(("data/", "asserts/")))
        ]
        fingerprint = digest(code, settings, *inputs, *(with_unix_line_ends(self.files[path]) for path in inputs))
        last = self.old.lock.steps.get(name, Step("", {}))
        kept = {path: self.old.files.get(path, b"") for path in last.outputs if last.fingerprint == fingerprint}
        if self.force or Step(fingerprint, digests(kept)) != last:
            self.say(f"Running the {name} ...")
            kept = {path: kept[path] if alike(path, kept.get(path), new) else new for path, new in make().items()}
        self.files |= kept
        self.done[name] = Step(fingerprint, digests(kept))

    def _execute(self, task: Task) -> Files:
        private = _inside("reference", matching(self.files, ("reference/private/*",)))
        return run_task(task, bundle_files(self.files) | private)


def cell_places(source: str, notebook: Notebook) -> dict[str, str]:
    return {name: f"{source}, cell {cell.number}" for name, cell in notebook.by_filename.items()}


def run_task(task: Task, files: Files) -> Files:
    """In a folder that holds `files`. Return the files that it wrote."""
    with tempfile.TemporaryDirectory(prefix="gradekit-", ignore_cleanup_errors=True) as folder:
        work = Path(folder)
        write_folder(work, files)
        for name in OUTPUT_FOLDERS:
            (work / name).mkdir(exist_ok=True)
        for path in work.rglob("*"):
            os.utime(path, (0, 0))
        done = subprocess.run(
            python_command("grader.author.worker"),
            input=msgspec.msgpack.encode(task),
            capture_output=True,
            cwd=work,
            env={**child_environment(os.environ), "PYTHONHASHSEED": "random"},
            check=False,
        )
        if done.returncode:
            raise GradekitError(
                done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "the reference crashed"
            )
        return {name: content for name, content in read_folder(work).items() if (work / name).stat().st_mtime}


def _inside(folder: str, files: Files) -> Files:
    return {path.partition("/")[2]: content for path, content in files.items() if path.startswith(f"{folder}/")}


def digests(files: Files) -> dict[str, str]:
    return {path: digest(content) for path, content in sorted(files.items())}


def _runs(statements: list[Statement]) -> list[Run]:
    return [Run(statement.marshalled, 0, statement.fallback) for statement in statements]


def reference_arrays(content: bytes, settings: Results) -> Arrays:
    try:
        return read_arrays({name: Upload(name, file) for name, file in unzipped(content).items()}, settings, 1000)
    except Unreadable as problem:
        mend = "Make [results.arrays] agree with what the experiment writes to results/"
        raise GradekitError(f"{SETTINGS}: in the reference's own results, {problem}. {mend}") from None
