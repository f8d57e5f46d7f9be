"""Canvas: NAME[_LATE]_USER_ATTACHMENT_FILE, with only each student's current attempt in a download."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...core.files import zipped
from ..names import plain, squashed, whole
from ..records import Student
from ..sheets import Row, Sheet, cell
from .base import Claim, Columns, Feedback, Known, Lms, Member, Roll, TwoReadings

TAIL = r"_(?:(?P<attachment>[1-9]\d{0,17})_(?P<file>[^/]+)|(?:text|link)\.html)"
NUMBERS = re.compile(rf"(?P<late>_LATE)?_(?P<id>[1-9]\d*){TAIL}")
ANONYMOUS = re.compile(rf"(?P<late>LATE_)?anon_(?P<id>[^\W_]+){TAIL}")
IDS = ("id", "sis user id", "sis login id")
STUDENT_COLUMNS = ("student", "lastname", "firstname", *IDS, "integration id", "root account", "section")
ITEM = re.compile(r"(.*) \(\d+\)")
GROUPS = "canvas-groups"
FEWEST_TO_TELL = 3


class Reading(NamedTuple):
    name: str
    user: str
    attachment: int
    file: str
    late: bool

    @property
    def key(self) -> str:
        return f"{self.name}_{self.user}"


def _readings(path: str) -> list[Reading]:
    """A group's name may end in a number, and a file's may begin with one. The shortest name comes first."""
    if found := ANONYMOUS.fullmatch(path):
        return [_reading("anon", found)]
    readings: list[Reading] = []
    for gap in re.finditer("_", path):
        name = path[: gap.start()]
        if "/" in name or name.endswith("_LATE"):
            break
        # Once a user and an attachment have been passed, the rest is the student's to choose.
        if readings and not re.fullmatch(r"(_\d+)+", name.removeprefix(readings[0].name)):
            break
        if found := NUMBERS.fullmatch(path, gap.start()):
            readings.append(_reading(name, found))
    return readings[-1:] if readings and readings[-1].late else readings


def _reading(name: str, found: re.Match[str]) -> Reading:
    return Reading(name, found["id"], int(found["attachment"] or 0), found["file"] or "", bool(found["late"]))


class Canvas(Lms):
    name = "Canvas"
    options = ("canvas", GROUPS)
    takes_feedback = True

    def fits(self, path: str) -> bool:
        return bool(_readings(path))

    def is_plausible(self, paths: list[str]) -> bool:
        """Other names fit by chance. Half of them must, and no two notebooks be one attachment."""
        fitting = [readings[-1] for path in paths if (readings := _readings(path))]
        notebooks = [reading[:3] for reading in fitting if reading.file.endswith(".ipynb")]
        return 2 * len(fitting) >= len(paths) and len(set(notebooks)) == len(notebooks)

    def claims(self, paths: list[str], known: Known) -> Iterator[Claim]:
        chosen = _choose({path: readings for path in paths if (readings := _readings(path))}, known)
        if not known.option:
            _refuse_if_flat(chosen, known)
        for path, reading in chosen.items():
            student = Student(reading.key, reading.name, "canvas", reading.user)
            remark = "" if reading.file else "a text or link entry, not a file"
            yield Claim(path, student, reading.file, order=reading.attachment, marked_late=reading.late, remark=remark)

    def is_header(self, row: Row) -> bool:
        return "id" in row and ("student" in row or "lastname" in row)

    def columns(self, sheet: Sheet) -> Columns:
        students = [at for at, name in enumerate(sheet.header) if name in STUDENT_COLUMNS]
        grades = {at: item[1] for at, name in enumerate(sheet.header) if (item := ITEM.fullmatch(name))}
        columns = Columns([], grades, students)
        names = [at for name in ("student", "lastname", "firstname") if (at := sheet.column(name)) is not None]
        id_columns = [sheet.column(name) for name in IDS]
        for line, row in sheet.body():
            name = ", ".join(cell(row, at) for at in names)
            for at in (at for at in id_columns if at is not None and at < len(row)):
                row[at] = whole(row[at].strip())
            if ids := [value for at in id_columns if (value := cell(row, at))]:
                columns.members.append(Member(line, f"{squashed(name)}_{ids[0]}", name, ids, row))
            elif plain(name).startswith("points possible"):
                columns.other_lines.append(line)
                columns.maxima = {at: cell(row, at) for at in range(len(sheet.header))}
        return columns

    def members_of(self, student: Student, roll: Roll) -> list[Member]:
        return roll.filed_under(student)

    def feedback_files(self, feedback: Feedback) -> dict[str, bytes]:
        """Canvas gives the file its attachment's name, so it must be of the same kind."""
        for attempt in reversed(feedback.attempts):
            paths = [file.path.rpartition("/")[2] for file in attempt.files if attempt.layout == "canvas"]
            if notebooks := [path for path in paths if path.lower().endswith(".ipynb")]:
                return {notebooks[0]: feedback.shared_notebook}
            if zips := [path for path in paths if path.lower().endswith(".zip")]:
                return {zips[0]: zipped({"feedback.ipynb": feedback.shared_notebook})}
        return {}


def _choose(candidates: dict[str, list[Reading]], known: Known) -> dict[str, Reading]:
    users = Counter[tuple[int, int]]()
    for depth, attachment, _ in {(d, r.attachment, r.user) for rs in candidates.values() for d, r in enumerate(rs)}:
        users[depth, attachment] += 1
    ids = {member.ids[0] for member in known.members} | {student.lms_id for student in known.students}
    keys = {member.key for member in known.members} | {student.key for student in known.students}
    groups = set(map(squashed, known.groups))
    tests = (
        lambda depth, reading: reading.key in keys or reading.name in groups,
        lambda depth, reading: known.option == "canvas" and depth == 0,
        lambda depth, reading: known.option == GROUPS and depth == 1,
        lambda depth, reading: users[depth, reading.attachment] == 1,  # No two users share an attachment.
        lambda depth, reading: reading.user in ids,
    )
    depths: dict[str, list[int]] = {}
    for path, readings in candidates.items():
        depths[path] = list(range(len(readings)))
        for test in tests:
            depths[path] = [depth for depth in depths[path] if test(depth, readings[depth])] or depths[path]

    # What remains open is read as the others are: team_2 as team_1 was, and a lone name as a person's.
    settled, numbers = defaultdict[str, set[int]](set), defaultdict[str, set[str]](set)
    for path, readings in candidates.items():
        stem = re.sub(r"(_\d+)+$", "", readings[0].name)
        numbers[readings[0].name].add(readings[0].user)
        if len(depths[path]) == 1:
            settled[stem].add(readings[depths[path][0]].name.removeprefix(stem).count("_"))
    lengths = [len(readings[0].user) for readings in candidates.values() if len(readings) == 1]
    chosen = {}
    for path, readings in candidates.items():
        first = readings[0]
        is_among_people = len(numbers) >= FEWEST_TO_TELL or len(lengths) > len(candidates) / 2
        is_lone = len(numbers[first.name]) == 1 and len(first.user) >= min(lengths, default=0) - 1
        if len(depths[path]) > 1 and len(settled[first.name]) == 1:
            depths[path] = [depth for depth in depths[path] if depth in settled[first.name]] or depths[path]
        if len(depths[path]) > 1 and not (is_lone and is_among_people and not known.members):
            one, other = (readings[depth] for depth in depths[path][:2])
            raise TwoReadings(
                f"{path} could be from {one.name} (user {one.user}) or from the group {other.name} "
                f"(user {other.user}). Settle it with --layout canvas or --layout {GROUPS}"
            )
        chosen[path] = readings[depths[path][0]]
    return chosen


def _refuse_if_flat(chosen: dict[str, Reading], known: Known) -> None:
    """Students' own file names, such as hw_2_NUMBER_NAME.ipynb, can look like Canvas's."""
    readings = list(chosen.values())
    keys = {member.key for member in known.members} | {s.key for s in known.students if s.layout != "folders"}
    if len({reading.name for reading in readings}) > 1 or any(
        r.late or r.name == "anon" or r.key in keys for r in readings
    ):
        return
    stems = sorted(reading.file.removesuffix(".ipynb") for reading in readings if reading.file.endswith(".ipynb"))
    is_one_persons = len({r.user for r in readings}) == 1 and all(stem.startswith(stems[0]) for stem in stems)
    if not is_one_persons or known.last_layout == "folders":
        raise TwoReadings(
            f"{next(iter(chosen))} and the rest could all be from `{readings[0].name}` on Canvas, or each be named by "
            "a student of its own. Settle it with --layout canvas or --layout flat"
        )
