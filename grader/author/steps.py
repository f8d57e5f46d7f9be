"""The slow steps of a build: the recipes and the experiment. Each reruns only when what it depends on changed."""

import ast
import io
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np

from ..core.assignment import Assignment, Step
from ..core.errors import GradekitError, Unreadable
from ..core.files import Files, digest, matching, read_folder, unzipped, write_folder, zipped
from ..core.layout import RECIPES, REPEATS, RESULTS, SETTINGS
from ..core.settings import Results
from ..grading.archive import Upload
from ..grading.arrays import Arrays, read_arrays
from ..grading.ranges import mean_figure
from ..grading.statements import Statement
from ..sandbox.base import child_environment, python_command
from .bundle import bundle_files
from .code import Script, attributes_of, meaning, support_modules
from .drift import alike
from .source import EXPERIMENT, Source
from .worker import Task

OUTPUT_FOLDERS = {"data": "data", "asserts": "asserts", "figures": "student_template/figures"}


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
        notebook = self.source.dependencies.needed_for(attributes_of("solution", recipe))

        def make() -> Files:
            written = self._execute(Task([s.marshalled for s in notebook], [s.marshalled for s in recipe], name))
            return {
                f"{home}/{name}": content
                for folder, home in OUTPUT_FOLDERS.items()
                for name, content in _inside(folder, written).items()
            }

        self._step(f"recipe {name}", notebook + recipe, make)

    def run_experiment(self, settings: Results) -> None:
        own = experiment_statements(self.source)
        everything = self.source.dependencies.statements
        # Seeding a global generator binds no name, so nothing would be seen to need it.
        roots = own + [s for s in everything if re.match(r"[\w.]*seed\(", ast.unparse(s.node))]
        needed = self.source.dependencies.needed_for(name for statement in roots for name in statement.uses)
        statements = [statement for statement in everything if statement in needed or statement in roots]
        figures = [check.array for check in settings.checks] if settings.repeats > 1 else []
        declared = repr((settings.arrays, settings.runs, settings.repeats, figures))
        self._step("experiment", statements, lambda: self._experiment(statements, settings), declared)

    def _experiment(self, statements: list[Statement], settings: Results) -> Files:
        # A seeded experiment is run twice to show that it is, unless its replay will.
        repeats = settings.repeats if settings.repeats > 1 or settings.replay else 2
        written = self._execute(Task([statement.marshalled for statement in statements], repeats=repeats))
        names = tuple(array.file for array in settings.arrays.values())
        zips = [zipped(matching(_inside(f"results-{repeat}", written), names)) for repeat in range(repeats)]
        arrays = [reference_arrays(content, settings) for content in zips]
        if settings.repeats > 1:
            figures: Any = {c.array: [mean_figure(settings, c, one) for one in arrays] for c in settings.checks}
            np.savez(saved := io.BytesIO(), **figures)
            return {RESULTS: zips[0], REPEATS: saved.getvalue()}
        if not alike(RESULTS, zips[0], zips[-1]):
            mend = f"Seed it, or set `repeats = 30` under [results] in {SETTINGS}"
            raise GradekitError(f"{statements[-1].filename}: the experiment is not deterministic. {mend}")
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
        fingerprint = digest(code, settings, *inputs, *(self.files[path] for path in inputs))
        last = self.old.lock.steps.get(name, Step("", {}))
        kept = {path: self.old.files.get(path, b"") for path in last.outputs if last.fingerprint == fingerprint}
        if self.force or Step(fingerprint, digests(kept)) != last:
            self.say(f"Running the {name} ...")
            kept = {path: kept[path] if alike(path, kept.get(path), new) else new for path, new in make().items()}
        self.files |= kept
        self.done[name] = Step(fingerprint, digests(kept))

    def _execute(self, task: Task) -> Files:
        """Return the files that it wrote."""
        with tempfile.TemporaryDirectory(prefix="gradekit-") as folder:
            work = Path(folder)
            write_folder(work, bundle_files(self.files))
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


def experiment_statements(source: Source) -> list[Statement]:
    if not (statements := [s for cell in source.cells if EXPERIMENT in cell.tags for s in cell.statements]):
        raise GradekitError(f'{source.name}: give the cell that writes results/ the tag "{EXPERIMENT}"')
    return statements


def reference_arrays(content: bytes, settings: Results) -> Arrays:
    try:
        return read_arrays({name: Upload(name, file) for name, file in unzipped(content).items()}, settings, 1000)
    except Unreadable as problem:
        mend = "Make [results.arrays] agree with what the experiment writes to results/"
        raise GradekitError(f"{SETTINGS}: in the reference's own results, {problem}. {mend}") from None
