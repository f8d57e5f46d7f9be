"""`grade build`: makes every generated file aside, proves the result, and only then replaces the old ones."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from importlib.metadata import version
from pathlib import Path

import msgspec

from ..core.archive import Upload
from ..core.assignment import Assignment, Lock, Step
from ..core.errors import GradekitError
from ..core.files import Files, replace_file, write_file
from ..core.key import FORMAT
from ..core.layout import CHECKS, HIDDEN_KEY, LOCK, PUBLIC_KEY, RECIPES, RESULTS, SETTINGS, SOLUTION, TEMPLATE
from ..grading.grader import Grader
from ..grading.submission import Submission
from ..sandbox.choose import for_own_code
from .author_errors import refuse_author_errors
from .checks import Check, load_checks
from .code import Script
from .drift import alike
from .keys import KeyMaker
from .outline_build import draft_of, empty_keys, with_outline
from .source import Source
from .staging import for_the_solution, solution_fails, staged
from .steps import Steps, digests
from .survey import Sandboxes


def build(root: Path, *, check: bool, force: bool, say: Callable[[str], None]) -> list[str]:
    """Return the files that changed or, with `check`, that would."""
    old = Assignment(root)
    stored = {name: old.files.get(name, b"") for name in old.lock.outputs}
    is_current = (old.lock.format, old.lock.gradekit) == (FORMAT, version("gradekit"))
    if is_current and digests(stored) == old.lock.outputs and not (check or force or old.changed_since_build()):
        return []
    new, lock = generate(old, force=force, say=say)
    changed = [name for name in sorted(new | stored) if new.get(name) != old.files.get(name)]
    if check:
        return changed if lock.sources == old.lock.sources else [*changed, LOCK]
    new[LOCK] = lock_file(lock)
    if new[LOCK] != old.files.get(LOCK):
        changed.append(LOCK)
    _replace(root, old.files, {name: new.get(name) for name in changed})
    return changed


def lock_file(lock: Lock) -> bytes:
    return msgspec.json.format(msgspec.json.encode(lock, order="deterministic")) + b"\n"


def generate(
    old: Assignment, *, say: Callable[[str], None], force: bool = False, upgrading: bool = False
) -> tuple[Files, Lock]:
    """When `upgrading`, no slow step runs, and nothing is refused that an earlier version accepted."""
    draft = None if upgrading else draft_of(old.settings, old.sources)
    if draft and CHECKS not in old.sources and RECIPES not in old.sources and not old.settings.results:
        made = with_outline(draft, *empty_keys(old.settings, old.sources), old.sources, say)
        return _locked(old, {}, old.sources, made)
    source = Source(old.sources, strict=not upgrading)
    steps = Steps(old, source, force, say)
    if upgrading:
        steps.keep_all()
    else:
        steps.run_recipes()
    # Windows cannot remove a file that checks.py has left open, as np.load does.
    with staged(steps.files, ignore_cleanup_errors=True) as stage, ExitStack() as stack:
        sandbox = stack.enter_context(for_own_code(stage))
        other = sandbox if upgrading else stack.enter_context(for_own_code(stage, hash_seed=1))
        checks = stack.enter_context(authors_checks(stage, steps.files))
        settings_text = old.files[SETTINGS].decode("utf-8-sig", "replace")
        refuse_author_errors(source, checks, old.settings.results, settings_text)
        maker = KeyMaker(old.settings, source, steps.files, checks, Sandboxes(sandbox, other), strict=not upgrading)
        if old.settings.results and not upgrading:
            steps.run_experiment(old.settings.results, maker.survey.dispensable())
        public, hidden = maker.make(say)
        made = {
            TEMPLATE: source.student_notebook(),
            SOLUTION: source.solution_notebook(),
            PUBLIC_KEY: msgspec.msgpack.encode(public),
            HIDDEN_KEY: msgspec.msgpack.encode(hidden),
        }
        sandbox = for_the_solution(stage, stack, public.lesson.imports, fallback=sandbox)
        _prove(Grader(public, hidden, sandbox, stage / "data"), steps.files | made)
    if draft:
        blanks = {cell.number: cell.blank for cell in source.code if cell.regions}
        for cell in draft.cells:
            cell.blank = blanks.get(cell.number, cell.blank)
        made = with_outline(draft, public, hidden, steps.files, say)
    return _locked(old, steps.done, steps.files, made)


def _locked(old: Assignment, steps: dict[str, Step], files: Files, made: Files) -> tuple[Files, Lock]:
    """Every generated file, and the lock that lists them. If no source changed, an old file that is alike stays."""
    if not old.changed_since_build():
        made |= {name: old.files[name] for name in made if alike(name, old.files.get(name), made[name])}
    lock = Lock(gradekit=version("gradekit"), steps=steps | {"notebooks and keys": Step("", digests(made))})
    lock.sources = {name: value for name, value in old.source_digests().items() if name not in lock.outputs}
    return {name: (files | made)[name] for name in lock.outputs}, lock


@contextmanager
def authors_checks(root: Path, files: Files) -> Iterator[list[Check]]:
    """Their code can read data/ and asserts/, and import the support modules, until the block ends."""
    modules = str(root / "student_template")
    sys.path.insert(0, modules)
    try:
        with chdir(root):
            yield load_checks(Script(CHECKS, files))
    finally:
        sys.path.remove(modules)


def _prove(grader: Grader, files: Files) -> None:
    key = grader.key
    results = [Upload(Path(RESULTS).name, files[RESULTS])] if RESULTS in files else []
    for result in grader.grade(Submission([Upload(Path(SOLUTION).name, files[SOLUTION]), *results], key)).checks:
        if result.status != "passed":
            raise solution_fails(result)
    for result in grader.grade(Submission([Upload("blank.ipynb", files[TEMPLATE]), *results], key)).checks:
        if result.score:
            raise GradekitError(
                f"the blank notebook must score 0, but passes {result.id}. Make it call a graded region"
            )


def _replace(root: Path, old: Files, new: dict[str, bytes | None]) -> None:
    """Write beside the old files first, so that a full disk leaves them all as they were."""
    with tempfile.TemporaryDirectory(prefix=".build-", dir=root) as folder:
        for name, content in new.items():
            if content is not None and content != old.get(name):
                write_file(Path(folder, name), content)
        for name, content in new.items():
            if content is None:
                (root / name).unlink(missing_ok=True)
            elif content != old.get(name):
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                replace_file(Path(folder, name), root / name)
