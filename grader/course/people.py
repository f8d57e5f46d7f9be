"""Who gets each submission's grade: its student, or every member of its group, and their row of the gradebook."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ..core.errors import GradekitError
from ..core.report import printable
from .gradebook import Gradebook
from .lms.base import Member, Roll, TwoReadings, by_roster
from .names import plain, squashed, words
from .records import SheetFile, Student
from .sheets import Sheet, cell

STUDENT_HEADERS = ("student", "member", "id", "username")
GROUP_HEADERS = ("group", "team", "group name", "group_name", "submission")

Groups = dict[str, list[str]]  # Each group's members, as the roster names them.


@dataclass
class Person:
    """A row of grades.csv."""

    key: str
    name: str
    student: Student | None = None  # Whose work counts. None if they handed in nothing.
    member: Member | None = None
    other_keys: list[str] = field(default_factory=list)  # Decisions may have been made under these.

    @property
    def is_in_group(self) -> bool:
        return self.student is not None and self.student.key != self.key

    @property
    def keys(self) -> list[str]:
        found = [self.student and self.student.key, self.member and self.member.key, *self.other_keys, self.key]
        return list(dict.fromkeys(key for key in found if isinstance(key, str)))


def read_roster(file: SheetFile) -> Groups:
    sheet = Sheet(
        file,
        lambda row: any(name in row for name in STUDENT_HEADERS) and any(name in row for name in GROUP_HEADERS),
        "the columns student and group",
    )
    who = sheet.column(next(name for name in STUDENT_HEADERS if name in sheet.header))
    which = sheet.column(*GROUP_HEADERS)
    groups: Groups = defaultdict(list)
    spellings: dict[str, str] = {}
    group_of: dict[str, str] = {}
    for line, row in sheet.body():
        if not (student := cell(row, who)) or not cell(row, which):
            continue
        group = spellings.setdefault(squashed(cell(row, which)), cell(row, which))
        if plain(student) not in group_of:
            groups[group].append(student)
        if group_of.setdefault(plain(student), group) != group:
            raise GradekitError(f"{file.name}, row {line}: {student} is in {group_of[plain(student)]} already")
    if not groups:
        raise GradekitError(f"{file.name} has no row with both a student and a group")
    return dict(groups)


def everyone(students: list[Student], gradebook: Gradebook | None, groups: Groups) -> list[Person]:
    """Those with work, then those who are only in the gradebook. Raises TwoReadings."""
    roll = gradebook.roll if gradebook else Roll([])
    in_groups = _in_groups(students, roll, groups)
    people = [person for found in in_groups.values() for person in found]
    for student in (student for student in students if student.key not in in_groups):
        members = _members_of(student, gradebook) if gradebook else []
        if len(members) == 1 and not _is_team(student, members[0]):
            people.append(Person(student.key, members[0].name, student, members[0]))
        else:
            people += [Person(member.key, member.name, student, member) for member in members]
            if not members:
                people.append(Person(student.key, student.name, student))
    claimed: dict[object, Person] = {}
    for person in people:
        claims = (person.key, person.member.line) if person.member else (person.key,)
        for claim in claims:
            if (rival := claimed.setdefault(claim, person)) is not person and person.student and rival.student:
                raise TwoReadings(
                    f"both {rival.student.key} and {person.student.key} could be the work of {person.name}. "
                    f"Take one out with --remove. If they are two people: {by_roster(person.student)}"
                )
    absent = [member for member in roll.members if member.line not in claimed]
    return people + [Person(member.key, member.name, member=member) for member in absent]


def _is_team(student: Student, member: Member) -> bool:
    return student.layout == "moodle" and student.lms_id != member.ids[0]


def _members_of(student: Student, gradebook: Gradebook) -> list[Member]:
    if student.layout in gradebook.lms.options:
        return gradebook.lms.members_of(student, gradebook.roll)
    # Format 1 did not store the layout, but its keys end in the LMS's id.
    if (
        not student.layout
        and (found := re.fullmatch(r"(.+)_(\d+)", student.key))
        and not gradebook.roll.find(student.key)
    ):
        return gradebook.lms.members_of(Student(student.key, found[1], "", found[2]), gradebook.roll)
    return gradebook.roll.only(student, gradebook.roll.find(student.name))


def _in_groups(students: list[Student], roll: Roll, groups: Groups) -> dict[str, list[Person]]:
    """By the key of each submission that the roster speaks of."""
    index: dict[object, list[Student]] = defaultdict(list)
    for student in students:
        for name in {plain(student.key), squashed(student.name), words(student.name)}:
            index[name].append(student)
        if student.layout in ("canvas", "blackboard"):
            index[plain(student.lms_id)].append(student)

    def handed_in_by(*names: str) -> list[Student]:
        """By the first of the names that anyone has."""
        for name in names:
            for form in (plain, words, squashed):
                if found := index.get(form(name)):
                    return list({student.key: student for student in found}.values())
        return []

    people: dict[str, list[Person]] = defaultdict(list)
    for group, names in groups.items():
        members = {name: _row_of(name, roll) for name in names}
        shared = handed_in_by(group)
        own = {name: handed_in_by(*([row.key, row.ids[0]] if row else []), name) for name, row in members.items()}
        for name, row in members.items():
            candidates = shared or own[name] or list({s.key: s for found in own.values() for s in found}.values())
            if len(candidates) > 1:
                both = " and ".join(student.key for student in candidates)
                raise TwoReadings(f"{both} could each be the work of {name}, in {group}. Take one out with --remove")
            for student in candidates:
                is_their_own = len(names) == 1 or (not shared and bool(own[name]))
                member_key = row.key if row else printable(name, 200)
                key = student.key if is_their_own else member_key
                people[student.key].append(Person(key, row.name if row else name, student, row, [name]))
    return people


def _row_of(name: str, roll: Roll) -> Member | None:
    if len(found := roll.find(name)) > 1:
        rows = " or ".join(str(member.line) for member in found)
        raise TwoReadings(f"{name}, in the roster, could be row {rows} of the gradebook. Give their id in --roster")
    return found[0] if found else None


class Directory:
    """Finds the student or the group that an instructor names."""

    def __init__(self, people: list[Person]) -> None:
        self.work: dict[str, Student | None] = {}  # By key.
        self._loose: dict[object, set[str]] = defaultdict(set)
        for person in people:
            self._add(person.key, person.student, [person.name, *person.other_keys])
            if person.member:
                self._add(person.key, person.student, [person.member.key, *person.member.ids])
            if student := person.student:
                is_personal_id = not person.is_in_group
                self._add(student.key, student, [student.name, student.lms_id] if is_personal_id else [student.name])

    def _add(self, key: str, student: Student | None, names: list[str]) -> None:
        self.work[key] = student
        for name in (key, *names):
            if not name:
                continue
            for form in (plain, words, squashed):
                self._loose[form(name)].add(key)

    def _loosely(self, name: str) -> set[str]:
        """The keys that fit the strictest form of the name that any fits."""
        for form in (plain, words, squashed):
            if form(name) and (keys := self._loose.get(form(name))):
                return keys
        return set()

    def find(self, name: str) -> str:
        if name in self.work:
            return name
        found = self._loosely(name)
        if len(found) != 1:
            problem = (
                f"could be {' or '.join(sorted(found))}"
                if found
                else "is not among the submissions or in the gradebook"
            )
            raise ValueError(f"the student {name!r} {problem}. Name them as grades.csv does, or by their id")
        return next(iter(found))
