"""The slow work that a page can ask for. It is the command line's own, and leaves the desk free meanwhile."""

from pathlib import Path

from ..core.errors import GradekitError
from ..course.course import open_course
from ..course.exports import Exports
from ..course.pages import ClassReport
from ..course.run import Options, grade_course
from ..course.store import open_alone
from .context import site
from .desk import Desk


def write_exports(out: Path, *, with_unmarked: bool = False) -> ClassReport:
    with open_alone(out) as store:
        exports = Exports(open_course(store, out), with_unmarked=with_unmarked)
        report = exports.write()
    exports.refuse_if_held_open()
    return report


def refuse_unless_able_to_grade(desk: Desk) -> None:
    if desk.course.memory.unconfined and not site().unconfined:
        raise GradekitError("this class was graded with --unconfined. To grade from here, give `grade review` that too")


def grade_waiting() -> None:
    with site().desk.reading() as desk:
        refuse_unless_able_to_grade(desk)
        options = Options(desk.out, unconfined=desk.course.memory.unconfined)
    grade_course(options, print)
