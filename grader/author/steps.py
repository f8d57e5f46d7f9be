"""The slow steps of a build: the recipes and the experiment. Each reruns only when what it depends on changed."""

import io
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import msgspec
import numpy as np

from ..core.assignment import Assignment, Step
from ..core.errors import GradekitError, Unreadable
from ..core.files import Files, digest, read_folder, unzipped, write_folder, zipped
from ..core.layout import RECIPES, REPEATS, RESULTS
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
            parts = {path: path.partition("/") for path in written}
            return {
                f"{OUTPUT_FOLDERS[top]}/{rest}": written[p]
                for p, (top, _, rest) in parts.items()
                if top in OUTPUT_FOLDERS
            }

        self._step(f"recipe {name}", notebook + recipe, make)

    def run_experiment(self, settings: Results) -> None:
        own = experiment_statements(self.source)
        needed = self.source.dependencies.needed_for(name for statement in own for name in statement.uses)
        statements = [s for s in self.source.dependencies.statements if s in needed or s in own]

        def make() -> Files:
            # A seeded experiment is run twice to show that it is, unless its replay will.
            repeats = settings.repeats if settings.repeats > 1 or settings.replay else 2
            written = self._execute(Task([statement.marshalled for statement in statements], repeats=repeats))
            names = {array.file for array in settings.arrays.values()}
            runs = [
                {n: written[f"results-{i}/{n}"] for n in names if f"results-{i}/{n}" in written} for i in range(repeats)
            ]
            arrays = [reference_arrays(files, settings) for files in runs]
            if settings.repeats > 1:
                figures = {
                    c.array: np.array([mean_figure(settings, c, one) for one in arrays]) for c in settings.checks
                }
                np.savez(saved := io.BytesIO(), **figures)  # type: ignore[arg-type]
                return {RESULTS: zipped(runs[0]), REPEATS: saved.getvalue()}
            if not alike(RESULTS, zipped(runs[0]), zipped(runs[-1])):
                mend = "Seed it, or set `repeats = 30` under [results] in reference/assignment.toml"
                raise GradekitError(f"{own[0].filename}: the experiment is not deterministic. {mend}")
            return {RESULTS: zipped(runs[0])}

        figures = [check.array for check in settings.checks] if settings.repeats > 1 else []
        self._step("experiment", statements, make, repr((settings.arrays, settings.runs, settings.repeats, figures)))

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
        last = self.old.lock.steps.get(name)
        kept = (
            {path: self.old.files.get(path, b"") for path in last.outputs}
            if last and last.fingerprint == fingerprint
            else None
        )
        if kept is None or self.force or Step(fingerprint, digests(kept)) != last:
            self.say(f"Running the {name} ...")
            kept = {
                path: kept[path] if kept and alike(path, kept.get(path), new) else new for path, new in make().items()
            }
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


def digests(files: Files) -> dict[str, str]:
    return {path: digest(content) for path, content in sorted(files.items())}


def experiment_statements(source: Source) -> list[Statement]:
    if not (statements := [s for cell in source.cells if EXPERIMENT in cell.tags for s in cell.statements]):
        raise GradekitError(f'{source.name}: give the cell that writes results/ the tag "{EXPERIMENT}"')
    return statements


def reference_arrays(files: Files | bytes, settings: Results) -> Arrays:
    files = unzipped(files) if isinstance(files, bytes) else files
    try:
        return read_arrays({name: Upload(name, content) for name, content in files.items()}, settings, 1000)
    except Unreadable as problem:
        mend = "Make [results.arrays] agree with what the experiment writes to results/"
        raise GradekitError(f"reference/assignment.toml: in the reference's own results, {problem}. {mend}") from None
