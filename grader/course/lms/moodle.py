"""Moodle: a folder NAME_NUMBER_assignsubmission_file for each participant or team. Times are in the worksheet."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from ..names import plain, words
from ..records import Student
from ..sheets import Row, Sheet, cell, moment, number
from .base import Claim, Columns, Feedback, Known, Lms, Member, Roll, TwoReadings, by_roster

# The first place where it fits, since the rest of a name is the student's to choose. The default group has no number.
FOLDER = re.compile(r"(?P<name>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.*)")
IDENTIFIER = re.compile(r"(\D+?) ?(\d+)")  # "Participant 7", in any language.
DATE_HEADER = re.compile(r".+[(（].+[)）]")  # Headers are translated, but both dates have a word in brackets.
DURATION = re.compile(r"(\d+) (year|day|hour|min|sec)")
SECONDS = {"year": timedelta(days=365).total_seconds(), "day": 86400, "hour": 3600, "min": 60, "sec": 1}


class Status(NamedTuple):
    """What the worksheet says of a participant's current submission."""

    time: datetime | None
    seconds_late: float | None
    extension: datetime | None
    is_draft: bool


class Moodle(Lms):
    name = "Moodle"
    options = ("moodle",)
    header_rank = 2
    takes_feedback = addresses_members = True

    def fits(self, path: str) -> bool:
        return bool(FOLDER.fullmatch(path))

    def claims(self, paths: list[str], known: Known) -> Iterator[Claim]:
        for found in filter(None, map(FOLDER.fullmatch, paths)):
            key = f"{found['name']}_{found['id']}" if found["id"] else found["name"]
            yield Claim(found.string, Student(key, found["name"], "moodle", found["id"] or ""), found["file"])

    def is_header(self, row: Row) -> bool:
        return {"identifier", "grade"} <= set(row) or (len(row) > 4 and len(_date_columns(row)) > 1)

    def columns(self, sheet: Sheet) -> Columns:
        header, identifier = sheet.header, sheet.column("identifier") or 0
        name = sheet.column("full name") if "identifier" in header else 1
        members = [
            Member(line, f"{cell(row, name) or found[1]}_{found[2]}", cell(row, name) or found[1], [found[2]], row)
            for line, row in sheet.body()
            if (found := IDENTIFIER.fullmatch(cell(row, identifier)))
        ]
        members = _with_emails(members, sheet.column("email address"))
        columns = Columns(members, {}, list(range(len(header))), is_for_one_assignment=True)
        # In any language, what follows the grade is the last column that holds one number, or one list, throughout.
        values = [{cell(member.cells, at) for member in members} for at in range(len(header))]
        constant = [at for at, found in enumerate(values) if at and len(found) == 1 and _is_limit(*found)]
        limit = sheet.column("maximum grade", "scale") if "grade" in header else max(constant, default=None)
        grade = sheet.column("grade") if "grade" in header else limit and limit - 1
        if grade is None:
            return columns
        columns.grades = {grade: header[grade]}
        if limit is not None and members:
            text = " or ".join(sorted(values[limit]))
            if header[limit] == "scale" or "\n" in text:
                columns.scale = text.splitlines()
            else:
                columns.maxima = {grade: text}
        after_dates = max(_date_columns(header), default=len(header)) + 1
        if (comments := sheet.column("feedback comments") if "grade" in header else after_dates) in range(len(header)):
            columns.comments = {grade: comments or 0}
        return columns

    def members_of(self, student: Student, roll: Roll) -> list[Member]:
        """A team's number is not a participant's, so the name must agree too."""
        member = roll.with_id(student.lms_id)
        if member and words(member.name) == words(student.name):
            return [member]
        if team := roll.with_cell(student.name):
            return team
        if member and not any(len(word) > 1 for word in words(member.name) & words(student.name.replace("-", " "))):
            both = f"participant {student.lms_id} ({member.name}) or a team"
            raise TwoReadings(f"{student.key} could be {both} that the worksheet does not list. {by_roster(student)}")
        return [member] if member else []

    def feedback_files(self, feedback: Feedback) -> dict[str, bytes]:
        """Moodle looks up participants only, so each member of a team gets a folder."""
        member, student = feedback.member, feedback.student
        name, participant = (member.name, member.ids[0]) if member else (student.name, student.lms_id)
        name = re.sub(r"[_/\\]", " ", name)
        return {f"{name}_{participant}_assignsubmission_file/feedback.html": feedback.page} if participant else {}


def status_of(sheet: Sheet, member: Member) -> Status:
    """Only English is understood. What cannot be read is None."""
    status = cell(member.cells, sheet.column("status"))
    time = extension = seconds_late = None
    with suppress(ValueError):
        time = moment(cell(member.cells, next(iter(_date_columns(sheet.header)[-2:-1]), None)))
    for part in status.split(" - "):
        if plain(part).endswith(" late"):
            seconds_late = sum(int(count) * SECONDS[unit] for count, unit in DURATION.findall(plain(part))) or 1
        elif plain(part).startswith("extension granted until"):
            with suppress(ValueError):
                extension = moment(part[len("extension granted until") :].strip(": "))
    if seconds_late is None and plain(status).startswith("submitted"):
        seconds_late = 0.0
    return Status(time, seconds_late, extension, plain(status).startswith("draft"))


def _date_columns(header: Row) -> list[int]:
    """The submission's, then the grade's."""
    found = [at for at, name in enumerate(header) if DATE_HEADER.fullmatch(name)]
    return sorted(found, key=lambda at: header[at].endswith("(grade)"))


def _is_limit(text: str) -> bool:
    return bool(number(text)) or "\n" in text


def _with_emails(members: list[Member], column: int | None) -> list[Member]:
    for member in members:
        if email := cell(member.cells, column):
            member.ids.append(email)
    return members
