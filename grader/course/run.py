"""`grade class`: stores what is new, grades what changed, then writes every output from the store."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..author.upgrade import open_assignment
from ..core.errors import GradekitError, command_line
from ..core.layout import locate
from ..core.report import printable
from .belonging import assignment_of, claim
from .course import Course
from .deciding import Decider, login_name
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
    container: bool = False
    with_unmarked: bool = False


def grade_course(options: Options, say: Callable[[str], None]) -> bool:
    """Return whether every student got a grade."""
    out = options.out
    _refuse_bad_options(options)
    with open_alone(out) as store:
        # A slip in any file that was given leaves the class as it was.
        with store.transaction():
            course = _open_course(store, options)
            notes = list(_take_in(course, options))
            course.memory.revision += 1
            store.remember(course.memory)
        private = (options.submissions, out) if options.submissions else (out,)
        done = regrade(course, private, options.scheduler, options.container)
        course.reload()  # Markers may have been at work meanwhile.
        course.memory.revision += 1
        exports = Exports(course, with_unmarked=options.with_unmarked)
        report = exports.write()
    faults = [f"NOT GRADED {student}: {fault}" for student, fault in course.faults.items()]
    missing = [f"In the gradebook, but no submission: {line.name}" for line in report.missing]
    for line in (*report.alarms, *notes, done, *report.notes, *missing, *faults):
        say(printable(line, 500))
    queue = len(report.queue)
    to_do = f"Finish with: {command_line('grade', 'review', out)}"
    next_step = to_do if queue or any(line.unmarked for line in report.lines) else f"Open {out / 'index.html'}"
    say(f"{queue} for review, {len(report.unused)} files unused. {next_step}")
    exports.refuse_if_held_open()
    return all(line.is_current for line in report.lines)


def has_class(out: Path) -> bool:
    return any((out / ".state").glob("class.*"))


def _refuse_bad_options(options: Options) -> None:
    """Before anything is written."""
    if options.layout and options.layout not in LAYOUTS:
        raise GradekitError(f"there is no --layout {options.layout}. Choose from {', '.join(LAYOUTS)}")
    if options.container and options.scheduler:
        raise GradekitError("a cluster's workers confine student code themselves, so leave --container out")
    if options.submissions and not options.submissions.exists():
        raise GradekitError(f"{options.submissions}: no such file or folder")
    if not has_class(options.out):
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
    memory.unconfined = options.unconfined
    course = Course(store, options.out, assignment, memory)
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
    decider = Decider(course, options.by or login_name())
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
