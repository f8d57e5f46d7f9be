"""Brightspace: a folder USER-ASSIGNMENT - NAME - TIME for each attempt. Its sheet is matched by name."""

import re
from collections.abc import Iterator
from contextlib import suppress

from ..records import Student
from ..sheets import Row, Sheet, cell, moment
from .base import Claim, Columns, Feedback, Known, Lms, Member, Roll, TwoReadings

FOLDER = re.compile(
    r"(?P<folder>(?P<id>\d+)-\d+ - (?P<name>[^/]+?) - (?P<time>[^/]*?\d{4}[^/]*?))(?:/| - )(?P<file>.*)"
)
CLOCK = re.compile(r"(\d{4},? \d{1,2})[ :_.]?(\d\d)( ?[AaPp][Mm])?$")  # A file's name cannot hold a colon.
ITEM = re.compile(r"(.*) points grade(?: <(.*)>)?")
IDS = ("orgdefinedid", "username")
END = "end-of-line indicator"


class Brightspace(Lms):
    name = "Brightspace"
    options = ("brightspace",)
    header_rank = 1
    takes_feedback = True

    def fits(self, path: str) -> bool:
        return bool(FOLDER.fullmatch(path))

    def claims(self, paths: list[str], known: Known) -> Iterator[Claim]:
        for found in filter(None, map(FOLDER.fullmatch, paths)):
            student = Student(f"{found['name']}_{found['id']}", found["name"], "brightspace", found["id"])
            time = None
            with suppress(ValueError):
                time = moment(CLOCK.sub(r"\1:\2\3", found["time"]))
            if not time:
                mend = "Download again with Brightspace in English, or give --layout folders to grade each folder apart"
                raise TwoReadings(f"the time in {found['folder']} cannot be read, so attempts have no order. {mend}")
            yield Claim(found.string, student, found["file"], found["folder"], int(f"{time:%Y%m%d%H%M}"), time)

    def is_header(self, row: Row) -> bool:
        return END in row or (any(name in row for name in IDS) and any(map(ITEM.fullmatch, row)))

    def columns(self, sheet: Sheet) -> Columns:
        items = {at: item for at, name in enumerate(sheet.header) if (item := ITEM.fullmatch(name))}
        kept = (*IDS, "last name", "first name", "email", END)
        students = [at for at, name in enumerate(sheet.header) if name in kept]
        columns = Columns([], {at: item[1] for at, item in items.items()}, students)
        for at, item in items.items():
            if item[2]:
                columns.maxima[at] = "".join(re.findall(r"maxpoints: ?(\S+)", item[2])) or item[2]
        for line, row in sheet.body():
            if ids := [value for name in (*IDS, "email") if (value := cell(row, sheet.column(name)).removeprefix("#"))]:
                name = f"{cell(row, sheet.column('first name'))} {cell(row, sheet.column('last name'))}".strip()
                columns.members.append(Member(line, ids[0], name or ids[0], ids, row))
        return columns

    def members_of(self, student: Student, roll: Roll) -> list[Member]:
        """The number that leads a folder's name is in no sheet, but some sites add one that is."""
        for number in re.findall(r"\w*\d{4}\w*", student.name):
            if found := roll.find(number):
                return roll.only(student, found)
        return roll.only(student, roll.find(re.sub(r"\W*\w*\d{4}\w*\W*", " ", student.name)))

    def feedback_files(self, feedback: Feedback) -> dict[str, bytes]:
        """A group's folder is shared, so it gets the page of no one member."""
        for attempt in reversed(feedback.attempts):
            for file in attempt.files:
                if found := FOLDER.search(file.path):
                    return {f"{found['folder']}/feedback.html": feedback.shared_page}
        return {}
