"""A class as a SQLite file, in which students, attempts and decisions are only ever added."""

import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import json

from ..core.errors import GradekitError
from ..core.files import digest
from .records import Attempt, Decision, Memory, Record, Student, Work

FORMAT = 2
TABLES = {
    "memory": "body TEXT NOT NULL",
    "students": "key TEXT PRIMARY KEY, body TEXT NOT NULL",
    "attempts": "number INTEGER PRIMARY KEY, student TEXT, identity TEXT, body TEXT, UNIQUE (student, identity)",
    "files": "digest TEXT PRIMARY KEY, content BLOB NOT NULL",
    "grades": "student TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, body TEXT NOT NULL",
    "works": "student TEXT, attempts TEXT, body TEXT NOT NULL, PRIMARY KEY (student, attempts)",
    "decisions": "number INTEGER PRIMARY KEY, body TEXT NOT NULL",
}


class Store:
    def __init__(self, out: Path) -> None:
        self.path = out / ".state" / "class.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
        self.db.execute("PRAGMA synchronous = EXTRA")  # What is committed outlasts a power cut.
        if (found := self.format) > FORMAT:
            raise GradekitError(f"{self.path} has format {found}, and this gradekit reads {FORMAT}: upgrade gradekit")

    @property
    def format(self) -> int:
        """0 until the tables are made."""
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of it is saved, or none."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def make_tables(self) -> None:
        for name, columns in TABLES.items():
            self.db.execute(f"CREATE TABLE {name} ({columns})")
        self.db.execute("INSERT INTO memory VALUES ('{}')")
        self.db.execute(f"PRAGMA user_version = {FORMAT}")

    def memory(self) -> Memory:
        return json.decode(self.db.execute("SELECT body FROM memory").fetchone()[0], type=Memory)

    def revision(self) -> int:
        (found,) = self.db.execute("SELECT json_extract(CAST(body AS TEXT), '$.revision') FROM memory").fetchone()
        return int(found or 0)

    def remember(self, memory: Memory) -> None:
        self.db.execute("UPDATE memory SET body = ?", [json.encode(memory)])

    def students(self) -> list[Student]:
        found = [json.decode(body, type=Student) for (body,) in self.db.execute("SELECT body FROM students")]
        return sorted(found, key=lambda student: (student.key.casefold(), student.key))

    def save_student(self, student: Student) -> None:
        self.db.execute("REPLACE INTO students VALUES (?, ?)", [student.key, json.encode(student)])

    def attempts(self) -> defaultdict[str, list[Attempt]]:
        """By student, in the order in which they came."""
        found = defaultdict[str, list[Attempt]](list)
        for student, body in self.db.execute("SELECT student, body FROM attempts ORDER BY number"):
            found[student].append(json.decode(body, type=Attempt))
        return found

    def save_attempt(self, student: str, attempt: Attempt) -> None:
        self.db.execute(
            "INSERT INTO attempts VALUES (NULL, ?, ?, ?) "
            "ON CONFLICT (student, identity) DO UPDATE SET body = excluded.body",
            [student, attempt.identity, json.encode(attempt)],
        )

    def add_file(self, content: bytes) -> str:
        """Return the digest that finds it again."""
        name = digest(content)
        self.db.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", [name, content])
        return name

    def file(self, name: str) -> bytes:
        return bytes(self.db.execute("SELECT content FROM files WHERE digest = ?", [name]).fetchone()[0])

    def fingerprints(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT student, fingerprint FROM grades"))

    def record(self, student: str) -> Record | None:
        row = self.db.execute("SELECT body FROM grades WHERE student = ?", [student]).fetchone()
        return json.decode(row[0], type=Record) if row else None

    def save_record(self, student: str, record: Record) -> None:
        self.db.execute("REPLACE INTO grades VALUES (?, ?, ?)", [student, record.fingerprint, json.encode(record)])

    def works(self, student: str) -> dict[str, Work]:
        """Each that was ever graded, by the digest of the attempts at the time."""
        rows = self.db.execute("SELECT attempts, body FROM works WHERE student = ?", [student])
        return {attempts: json.decode(body, type=Work) for attempts, body in rows}

    def save_work(self, student: str, attempts: str, work: Work) -> None:
        self.db.execute("REPLACE INTO works VALUES (?, ?, ?)", [student, attempts, json.encode(work)])

    def decisions(self, after: int = 0) -> list[Decision]:
        rows = self.db.execute("SELECT body FROM decisions WHERE number > ? ORDER BY number", [after])
        return [json.decode(body, type=Decision) for (body,) in rows]

    def next_decision(self) -> int:
        return int(self.db.execute("SELECT coalesce(max(number), 0) + 1 FROM decisions").fetchone()[0])

    def add_decision(self, decision: Decision) -> None:
        decision.number = self.next_decision()
        self.db.execute("INSERT INTO decisions VALUES (?, ?)", [decision.number, json.encode(decision)])


@contextmanager
def open_alone(out: Path) -> Iterator[Store]:
    """Runs take turns, so that the sheets and pages are always the last one's."""
    lock_path = out / ".state" / "lock"
    lock_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        # SQLite's locks work on every system, and end with the process that holds them.
        with closing(sqlite3.connect(lock_path, timeout=0.5, isolation_level=None)) as lock:
            if not _take(lock):
                print(f"grade: waiting for another run in {out} to finish", file=sys.stderr)
                while not _take(lock):
                    pass
            for unfinished in out.glob("**/.*.unfinished"):
                unfinished.unlink()
            with closing(Store(out)) as store:
                yield store
    except sqlite3.DatabaseError as error:
        is_damaged = error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        mend = "Restore it from a backup" if is_damaged else "Is the disk full? What earlier runs saved is safe"
        raise GradekitError(f"{lock_path.with_name('class.sqlite')}: {error}. {mend}") from None


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
        return False
    return True
