"""What an instructor should know about a class as a whole."""

from collections import Counter
from collections.abc import Iterator

from ..core.files import is_litter
from .course import Course
from .gradebook import Mark
from .lines import Line
from .lms.base import WORK
from .names import squashed
from .pages import ClassReport
from .people import Person
from .records import ATTEMPT, DUE, LATE, REMOVED, REVIEW, TOTAL

FEWEST_FOR_AN_ALARM = 2


def alarms(lines: list[Line], points: dict[str, float]) -> Iterator[str]:
    """When most of a class fails, it is probably the check."""
    graded = list({line.submission: line for line in lines if line.failed is not None}.values())
    if len(graded) < FEWEST_FOR_AN_ALARM:
        return
    can_score = any(points.values()) and any(line.unmarked < len(points) for line in graded)
    if can_score and not any(line.automatic_score for line in graded):
        yield f"All {len(graded)} submissions score 0. Is this the right assignment, and are its checks right?"
        return
    failures = Counter(check for line in graded for check in line.failed or ())
    for check in points:
        if 2 * failures[check] > len(graded):
            yield f"Most of the class, {failures[check]} of {len(graded)}, fails `{check}`. Look at that check first."


def class_report(course: Course, lines: list[Line], unused: dict[str, str], people: list[Person]) -> ClassReport:
    """`lines` has one for each of `people`."""
    listed, missing = [], []
    for person, line in zip(people, lines, strict=True):
        if person.student or course.decisions_of(person):
            listed.append(line)
        is_excused = course.gradebook and person.member and course.gradebook.left_alone(course.memory, person.member)
        if person.member and not person.student and line.score is None and not is_excused:
            missing.append(line)
    warnings = list(alarms(listed, course.points))
    return ClassReport(course.key.title, course.points, listed, missing, course.memory.unclaimed | unused, warnings, [])


def moves(course: Course, lines: list[Line]) -> Iterator[str]:
    for line in lines:
        before = course.memory.scores.get(line.key)
        if before is not None and line.score is not None and line.score != before:
            yield f"Moved: {line.key}, from {before:g} to {line.score:g}"


def on_the_unmarked(lines: list[Line], *, with_unmarked: bool) -> Iterator[str]:
    if not (waiting := sum(line.awaits_marks for line in lines)):
        return
    if with_unmarked:
        yield f"{waiting} await marks by hand, and go to the LMS with 0 for those answers."
    else:
        yield f"{waiting} await marks by hand, and are left out of any gradebook and feedback.zip."


def remarks(course: Course, everyone: list[Person], lines: list[Line], marks: dict[int, Mark]) -> Iterator[str]:
    subjects = {*course.points, TOTAL, LATE, DUE, REVIEW, REMOVED, ATTEMPT}
    for decision in (decision for decisions in course.decisions.values() for decision in decisions):
        if decision.subject not in subjects:
            yield f"Decision {decision.number} is kept, but the assignment has no check {decision.subject!r} now."
    for path, reason in course.memory.unclaimed.items():
        if path.lower().endswith(WORK) and not is_litter(path):
            yield f"Not graded, since {reason}: {path}"
    if without_files := sum(not course.attempts[student.key] for student in course.students):
        yield f"{without_files} keep the grade of an earlier gradekit, which kept no files. Give their download."
    yield from _on_lateness(course, lines)
    placed = {name for person in everyone for name in person.other_keys}
    for group, names in course.groups.items():
        if placed.isdisjoint(names):
            yield f"In the roster, but no submission: {group}"
    if course.gradebook and not any(person.student and person.member for person in everyone):
        yield "No submission matches a row of the gradebook. Is it this class's, with its columns of ids and names?"
    if course.gradebook:
        yield from course.gradebook.remarks(course.memory, marks, course.out_of)
        for person in everyone:
            if remark := _on_row(person):
                yield remark
    elif any(student.layout == "moodle" for student in course.students):
        yield "If students worked in teams, give Moodle's worksheet with --gradebook before you upload feedback.zip."


def _on_lateness(course: Course, lines: list[Line]) -> Iterator[str]:
    policy = course.assignment.settings.late
    if not policy.percent and not policy.percent_per_day:
        return
    if unknown := [line.key for line in lines if not line.lateness_is_known]:
        mend = (
            "Moodle needs its worksheet in English, Blackboard and Brightspace need `due`, and folders need `late` rows"
        )
        yield f"No late penalty could be worked out for {len(unknown)}, such as {unknown[0]}. {mend}."
    is_canvas = course.memory.layout == "canvas" or (course.gradebook and course.gradebook.lms.name == "Canvas")
    if is_canvas and any(line.late_percent for line in lines):
        yield "Late penalties are taken off already. If the Canvas course has a late policy, it will deduct again."


def _on_row(person: Person) -> str:
    student, member = person.student, person.member
    if student and not member:
        return f"Submitted, but not in the gradebook: {person.key}"
    is_canvas = student and student.layout == "canvas" and not person.is_in_group
    if student and member and is_canvas and not person.other_keys and squashed(member.name) != student.name:
        return f"{student.key} went to {member.name} alone. If it is a group's, name its members with --roster."
    return ""
