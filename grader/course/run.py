"""`grade class`: stores what is new, grades what changed, then writes every output from the store."""

import getpass
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..author.upgrade import open_assignment
from ..core.errors import GradekitError
from ..core.layout import locate
from ..core.report import printable
from .belonging import assignment_of, claim
from .course import Course
from .deciding import Decider
from .download import open_download, sort_download
from .exports import Exports
from .intake import Intake
from .lms import LAYOUTS
from .lms.base import Known
from .migration import migrate
from .records import Memory, SheetFile
from .regrading import regrade
from .store import Store, open_alone


@dataclass
class Options:
    out: Path
    submissions: Path | None = None
    assignment: str | None = None
    same_assignment: bool = False
    layout: str = ""
    lms_title: str = ""
    gradebook: Path | None = None
    column: str = ""
    maximum: float | None = None
    scale: list[float] = field(default_factory=list)
    roster: Path | None = None
    adjust: Path | None = None
    undo: list[int] = field(default_factory=list)
    remove: list[str] = field(default_factory=list)
    by: str = ""
    scheduler: str | None = None
    unconfined: bool = False


def grade_course(options: Options, say: Callable[[str], None]) -> bool:
    """Return whether every student got a grade."""
    out = options.out
    _refuse_slips(options)
    with open_alone(out) as store:
        # A slip in any file that was given leaves the class as it was.
        with store.transaction():
            course = _open_course(store, options)
            notes = list(_take_in(course, options))
            store.remember(course.memory)
        private = tuple(filter(None, [options.submissions, out]))
        done = regrade(course, private, options.scheduler, options.unconfined)
        exports = Exports(course)
        alarms, remarks = exports.write()
        course.memory.scores = {line.key: line.score for line in exports.lines}
        with store.transaction():
            store.remember(course.memory)
    faults = [f"NOT GRADED {student}: {fault}" for student, fault in course.faults.items()]
    for line in (*alarms, *notes, done, *remarks, *faults):
        say(printable(line, 500))
    queue = sum(bool(line.review) for line in exports.lines)
    say(f"{queue} for review, {len(exports.unused)} files unused. Open {out / 'index.html'}")
    for path in exports.held_open:
        raise GradekitError(
            f"{path} cannot be replaced. Is it open in Excel? All is saved: close it, and run this again"
        )
    return all(line.is_current for line in exports.lines)


def _refuse_slips(options: Options) -> None:
    """Before anything is written."""
    if options.layout and options.layout not in LAYOUTS:
        raise GradekitError(f"there is no --layout {options.layout}. Choose from {', '.join(LAYOUTS)}")
    if options.submissions and not options.submissions.exists():
        raise GradekitError(f"{options.submissions}: no such file or folder")
    if not any((options.out / ".state").glob("class.*")):
        open_assignment(locate(options.assignment)).refuse_as_output(options.out)
        if not options.submissions:
            raise GradekitError(f"{options.out} holds no class yet. Name a download: grade class FILE --out DIR")


def _open_course(store: Store, options: Options) -> Course:
    if not store.format:
        store.make_tables()
        migrate(store, options.out)
    memory = store.memory()
    assignment = open_assignment(assignment_of(memory, options.out, options.assignment))
    assignment.refuse_as_output(options.out)
    if options.gradebook:
        memory.gradebook = _sheet_file(options.gradebook)
    if options.roster:
        memory.roster = _sheet_file(options.roster)
    course = Course(store, options.out, assignment, memory, unconfined=options.unconfined)
    claim(memory, options.out, assignment.root, course.key, is_the_same=options.same_assignment)
    _choose_column(course, memory, options)
    return course


def _choose_column(course: Course, memory: Memory, options: Options) -> None:
    if not course.gradebook:
        if options.column or options.maximum or options.scale:
            raise GradekitError("--column, --maximum and --scale are about a gradebook. Give it with --gradebook")
        return
    column = course.gradebook.choose_column(options.column, memory.column, course.key.title)
    # What was said of one sheet's maximum need not hold for the next.
    is_as_before = not options.gradebook and column == memory.column
    memory.maximum = options.maximum or (memory.maximum if is_as_before else None)
    memory.column, memory.scale = column, options.scale or memory.scale
    course.gradebook.maximum(memory)


def _take_in(course: Course, options: Options) -> Iterator[str]:
    intake = Intake(course.store, course.groups, course.key.limits.file_mb)
    if options.submissions:
        yield from _add_download(course, intake, options.submissions, options)
        course.reload()
    elif not course.everyone_stored:
        raise GradekitError(f"{options.out} holds no class yet. Name a download: grade class FILE --out DIR")
    decider = Decider(course, options.by or _user_name())
    for number in options.undo:
        yield from decider.undo(number)
    for name in options.remove:
        yield from decider.remove(name)
    people = course.people()
    if course.gradebook and options.gradebook:
        yield from intake.add_times(course.gradebook, people)
        course.reload()
    if options.adjust:
        yield from decider.adjust(_sheet_file(options.adjust))


def _add_download(course: Course, intake: Intake, path: Path, options: Options) -> Iterator[str]:
    memory, members = course.memory, course.gradebook.roll.members if course.gradebook else []
    title = options.lms_title or memory.lms_title
    known = Known(course.everyone_stored, members, list(course.groups), options.layout, memory.layout, title, path.stem)
    with open_download(path, options.out) as entries:
        download = sort_download(entries, known)
        if not download.claims:
            raise GradekitError(f"{path} holds no submissions. docs/class.md lists the layouts")
        intake.add(download)
    memory.layout, memory.lms_title = download.layout.options[0], known.lms_title
    memory.unclaimed |= download.unclaimed
    yield (
        f"Layout: {download.layout.name}. {len(intake.present)} in this download, "
        f"with {intake.new_students} new students and {intake.new_attempts} new attempts."
    )
    if intake.superseded:
        yield f"Later work is already stored, and still counts, for: {', '.join(intake.superseded)}"


def _sheet_file(path: Path) -> SheetFile:
    return SheetFile(path.name, path.read_bytes())


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
