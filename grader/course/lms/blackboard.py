"""Blackboard: TITLE_USERNAME_attempt_TIME_FILE, with every attempt in a download."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from ..names import plain
from ..records import Student
from ..sheets import Row, Sheet, cell
from .base import Claim, Columns, Known, Lms, Member, Roll, TwoReadings

NAME = re.compile(r"(?P<start>[^/]+?_[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>[^/]+)|\.txt)")
ITEM = re.compile(r"(.*?) ?(?:\[([^\]]*)\])? ?\| ?\d+")
SUMS = ("total", "weighted total")
COMPANIONS = ("grading notes", "notes format", "feedback to learner", "feedback format")
FEWEST_TO_TELL = 3


class Blackboard(Lms):
    name = "Blackboard"
    options = ("blackboard",)
    header_rank = 3  # Any sheet with a column of usernames fits.
    quoting = csv.QUOTE_ALL

    def fits(self, path: str) -> bool:
        return bool(NAME.fullmatch(path))

    def claims(self, paths: list[str], known: Known) -> Iterator[Claim]:
        matches = [found for path in paths if (found := NAME.fullmatch(path))]
        known.lms_title = _title({found["start"] for found in matches}, known)
        for found in matches:
            username = found["start"].removeprefix(f"{known.lms_title}_")
            student = Student(username, username, "blackboard", username)
            remark = "" if found["file"] else "Blackboard's receipt for an attempt"
            with suppress(ValueError):
                time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
                order = int(f"{time:%Y%m%d%H%M%S}")
                yield Claim(found.string, student, found["file"] or "", found["time"], order, time, remark=remark)

    def is_header(self, row: Row) -> bool:
        return "username" in row or (len(row) > 3 and any(map(ITEM.fullmatch, row)))

    def columns(self, sheet: Sheet) -> Columns:
        header = sheet.header
        items = {at: item for at, name in enumerate(header) if (item := ITEM.fullmatch(name))}
        students = [at for at, name in enumerate(header) if at < min(items, default=len(header)) or name == "username"]
        columns = Columns([], {at: item[1] for at, item in items.items() if item[1] not in SUMS}, students)
        for at, item in items.items():
            if item[2]:
                number = re.search(r"\d[\d.,]*", item[2])
                columns.maxima[at] = number[0] if number else item[2]
            following = range(at + 1, min((other for other in items if other > at), default=len(header)))
            columns.companions[at] = [other for other in following if header[other] in COMPANIONS]
            for other in following:
                if header[other] == "feedback to learner":
                    columns.comments[at] = other
        # Where the headers are translated, the first three columns are still these.
        defaults = {"last name": 0, "first name": 1, "username": 2}
        last, first, login = (sheet.column(name) if "username" in header else at for name, at in defaults.items())
        for line, row in sheet.body():
            if username := cell(row, login):
                name = f"{cell(row, first)} {cell(row, last)}".strip() or username
                ids = [username]
                if student_id := cell(row, sheet.column("student id")):
                    ids.append(student_id)
                columns.members.append(Member(line, username, name, ids, row))
        return columns

    def members_of(self, student: Student, roll: Roll) -> list[Member]:
        return roll.filed_under(student)


def _title(starts: set[str], known: Known) -> str:
    """Both the title and a username may hold underscores. The title is something that every name starts with."""
    shared = os.path.commonprefix(list(starts))
    titles = [shared[:at] for at, character in enumerate(shared) if character == "_" and at]
    if known.lms_title in titles:
        return known.lms_title
    if known.lms_title or not titles:
        example = f"{known.lms_title}_" if known.lms_title else "one title"
        mend = "Is it another assignment's download? If not, give its title with --lms-title"
        raise TwoReadings(f"not all of these files' names begin with {example}, as in {min(starts)}. {mend}")
    logins = {plain(member.ids[0]) for member in known.members} | {plain(student.key) for student in known.students}
    counts = [sum(plain(start[len(title) + 1 :]) in logins for start in starts) for title in titles]
    titles = [title for title, count in zip(titles, counts, strict=True) if count == max(counts)]
    # Several usernames that all begin with one word, or with one number, are far less likely than a longer title.
    last_word = titles[-1].rpartition("_")[2]
    is_clear = (len(starts) >= FEWEST_TO_TELL and len(last_word) > 2) or (len(starts) > 1 and last_word.isdigit())
    if len(titles) > 1 and not (is_clear and not max(counts)):
        readings = " or ".join(f"{min(starts)[len(title) + 1 :]} (with --lms-title '{title}')" for title in titles)
        raise TwoReadings(f"the username in {min(starts)} could be {readings}")
    return titles[-1]
