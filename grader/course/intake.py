"""Adds a download to a class."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from ..core.archive import LITTER, too_large
from ..core.errors import Unreadable
from ..core.files import digest, is_litter
from ..core.report import printable
from .download import Entry, Sorted
from .gradebook import Gradebook
from .lms.base import Claim
from .lms.moodle import Moodle, status_of
from .names import squashed
from .people import Groups, Person
from .records import Attempt, File, Student, in_order
from .store import Store

FILES_KEPT = 3  # An attempt's files may add up to this many times the size limit.


class Intake:
    def __init__(self, store: Store, groups: Groups, limit_mb: int) -> None:
        self.store, self.limit_mb = store, limit_mb
        self.groups = set(map(squashed, groups))
        self.attempts = store.attempts()
        self.by_key = {student.key: student for student in store.students()}
        self.by_identity = {self._identity(student): student for student in self.by_key.values()}
        self.present: dict[str, Attempt] = {}  # Each student's latest attempt in this download.
        self.new_students = self.new_attempts = 0
        self.superseded: list[str] = []  # Students whose work in this download is older than what is stored.

    def add(self, download: Sorted) -> None:
        handed_in: dict[tuple[str, str], list[tuple[Claim, Entry]]] = defaultdict(list)
        for claim, entry in download.claims:
            handed_in[self._student(claim.student).key, claim.attempt].append((claim, entry))
        for (key, _), claims in sorted(handed_in.items(), key=lambda item: item[1][0][0].order):
            attempt = Attempt(
                layout=download.layout.options[0],
                files=list(self._files(claims)),
                order=max(claim.order for claim, _ in claims),
                marked_late=any(claim.marked_late for claim, _ in claims),
                time=claims[0][0].time,
                saved=max((entry.saved for claim, entry in claims if claim.file), default=0.0),
            )
            stored = next((old for old in self.attempts[key] if old.identity == attempt.identity), None)
            self.present[key] = stored or attempt
            if not stored:
                self.store.save_attempt(key, attempt)
                self.attempts[key].append(attempt)
                self.new_attempts += 1
        self.superseded = [
            key for key, attempt in self.present.items() if in_order(self.attempts[key])[-1] is not attempt
        ]

    def _identity(self, student: Student) -> tuple[str, str]:
        """A name may change between downloads, and Canvas may file a group under another member."""
        if student.layout == "canvas" and squashed(student.name) in self.groups:
            return "group", student.name
        # Moodle numbers its teams apart from its participants, so there a number alone is nobody.
        return (student.layout, student.lms_id) if student.lms_id and student.layout != "moodle" else ("", student.key)

    def _student(self, named: Student) -> Student:
        key = printable(named.key, 200)
        if key != named.key:  # Two odd names must not become one.
            key += f" {digest(named.key)[:6]}"
        named = replace(named, key=key, name=printable(named.name, 200))
        stored = self.by_identity.get(self._identity(named)) or self.by_key.get(key)
        if stored and (stored.lms_id or not named.lms_id) and stored.layout:
            return stored
        self.new_students += not stored
        self.by_key[key] = self.by_identity[self._identity(named)] = named
        self.store.save_student(named)
        return named

    def _files(self, claims: list[tuple[Claim, Entry]]) -> Iterator[File]:
        room, names = FILES_KEPT * self.limit_mb * 10**6, set[str]()
        for claim, entry in sorted(claims, key=lambda pair: (pair[1].size, pair[1].path)):
            if not claim.file or claim.file.endswith("/"):
                continue
            name = f"{len(names)}/{claim.file}" if claim.file in names else claim.file
            names.add(name)
            try:
                if is_litter(name):
                    raise Unreadable(LITTER)
                if entry.size > min(room, self.limit_mb * 10**6):
                    raise Unreadable(too_large(self.limit_mb))
                room -= entry.size
                yield File(name, entry.path, self.store.add_file(entry.read()), entry.size)
            except Unreadable as problem:
                yield File(name, entry.path, problem=str(problem))

    def add_times(self, gradebook: Gradebook, people: list[Person]) -> Iterator[str]:
        """Moodle's worksheet tells of the work that is in Moodle now. Yield what the instructor should know."""
        if not isinstance(gradebook.lms, Moodle):
            return
        for person in people:
            if not person.student or not person.member or not (attempts := self.attempts[person.student.key]):
                continue
            attempt = self.present.get(person.student.key) or in_order(attempts)[-1]
            status = status_of(gradebook.sheet, person.member)
            if attempt.time and status.time and status.time > attempt.time and not attempt.is_draft:
                if person.student.key not in self.present:
                    yield f"Moodle has work that is newer than any download: {person.key}"
                attempt.extension = status.extension  # If the same files came again, they keep their first time.
            elif status.time or not attempt.time:
                attempt.time, attempt.seconds_late, attempt.extension, attempt.is_draft = status
            self.store.save_attempt(person.student.key, attempt)
