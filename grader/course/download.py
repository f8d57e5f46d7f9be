"""Sorts the files of an LMS download, or of a plain folder, by student. Nothing is unpacked to disk."""

import os
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..core.archive import LITTER, Upload, entry_name, read_entry, too_large
from ..core.errors import GradekitError, Unreadable
from ..core.files import digest, is_litter
from ..core.report import printable

# Each takes the first place where it fits, since the rest of a name is the student's to choose.
MOODLE = re.compile(r"(?P<name>[^/]*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.*)")
BLACKBOARD = re.compile(r"(?P<name>[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
CANVAS = re.compile(
    r"(?P<early>LATE_(?=anon_))?(?P<name>[^/]*?)(?P<late>_LATE)?_(?P<id>(?<=^anon_)[^\W_]+|(?<=_anon_)[^\W_]+|\d+)"
    r"_(?:(?P<attachment>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)
RESULTS_SUFFIX = re.compile(r"(?i)[ _.-]*results?$")
WORK = (".ipynb", ".zip")
ATTEMPTS_READ = 3  # A student's files may add up to this many times the size limit.


class Entry(NamedTuple):
    path: str
    size: int
    read: Callable[[], bytes]


class HandedIn(NamedTuple):
    entry: Entry
    attempt: int


@dataclass
class Student:
    key: str  # What grades.csv calls them.
    name: str
    lms_ids: list[str] = field(default_factory=list)  # The likeliest first.
    late: bool = False
    submitted: datetime | None = None
    files: dict[str, HandedIn] = field(default_factory=dict)  # By the student's own name for each.
    slug: str = ""  # A file name of their own.

    def add(self, name: str, entry: Entry, attempt: int = 0) -> None:
        if name and not name.endswith("/"):
            self.files[f"{len(self.files)}/{name}" if name in self.files else name] = HandedIn(entry, attempt)

    def uploads(self, limit_mb: int) -> Iterator[Upload]:
        room = ATTEMPTS_READ * limit_mb * 10**6
        for name, (entry, attempt) in sorted(self.files.items(), key=lambda f: (-f[1].attempt, f[1].entry.size, f[0])):
            try:
                if is_litter(name):
                    raise Unreadable(LITTER)
                if entry.size > min(room, limit_mb * 10**6):
                    raise Unreadable(too_large(limit_mb))
                room -= entry.size
                yield Upload(name, entry.read(), attempt=attempt)
            except Unreadable as problem:
                yield Upload(name, problem=str(problem), attempt=attempt)

    def path_in_download(self, name: str) -> str:
        own = max((own for own in self.files if f"{name}/".startswith(f"{own}/")), key=len)
        return self.files[own].entry.path + name[len(own) :]


class Download:
    def __init__(self, entries: list[Entry]) -> None:
        self.unused = {entry.path: LITTER for entry in entries if is_litter(entry.path) and entry.path[-1:] != "/"}
        self._students: dict[str, Student] = {}
        kept = [entry for entry in entries if not is_litter(entry.path)]
        wrapper = _wrapper([entry.path for entry in kept])
        named = [(entry.path.removeprefix(wrapper), entry) for entry in kept if entry.path.startswith(wrapper)]
        self.layout = _layout([name for name, _ in named])
        {MOODLE: self._moodle, BLACKBOARD: self._blackboard, CANVAS: self._canvas, None: self._plain}[self.layout](
            named
        )
        self.students = sorted(self._students.values(), key=lambda student: (student.key.casefold(), student.key))
        taken = {handed_in.entry.path for student in self.students for handed_in in student.files.values()}
        for entry in kept:
            if entry.path not in taken and not entry.path.endswith("/"):
                self.unused.setdefault(entry.path, "its name ties it to no student")
        _give_slugs(self.students)

    def _student(self, key: str, name: str, *lms_ids: str) -> Student:
        shown = printable(key, 200)
        shown += f" {digest(key)[:6]}" * (shown != key)  # Two odd names must not become one.
        return self._students.setdefault(key, Student(shown, printable(name, 200), list(lms_ids)))

    def _moodle(self, named: list[tuple[str, Entry]]) -> None:
        for name, entry in named:
            if found := MOODLE.fullmatch(name):
                self._student(f"{found['name']}_{found['id']}", found["name"], found["id"]).add(found["file"], entry)

    def _canvas(self, named: list[tuple[str, Entry]]) -> None:
        for name, entry in named:
            if found := CANVAS.fullmatch(name):
                student = self._student(f"{found['name']}_{found['id']}", found["name"], found["id"])
                student.late |= bool(found["late"] or found["early"])
                if found["file"]:
                    student.add(found["file"], entry, int(found["attachment"][-18:]))
                else:
                    self.unused[entry.path] = "a text or link entry, not a file"

    def _blackboard(self, named: list[tuple[str, Entry]]) -> None:
        matches = [(found, entry) for name, entry in named if (found := BLACKBOARD.fullmatch(name))]
        # Both the title and a username may hold underscores, so the title is what every name starts with.
        title = "".join(os.path.commonprefix([found["name"] for found, _ in matches]).rpartition("_")[:2])
        for found, entry in matches:
            username, parts = found["name"].removeprefix(title), found["name"].split("_")
            longer = ["_".join(parts[start:]) for start in range(title.count("_"))]
            student = self._student(username, username, username, *reversed(longer))
            if found["file"]:
                student.add(found["file"], entry, int(found["time"].replace("-", "")))
                time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
                student.submitted = max(student.submitted or time, time)
            else:
                self.unused[entry.path] = "Blackboard's receipt for an attempt"

    def _plain(self, named: list[tuple[str, Entry]]) -> None:
        zips = []
        for name, entry in named:
            folder, slash, inside = name.partition("/")
            if slash and folder not in ("", ".."):
                self._student(folder, folder, folder).add(inside, entry)
            elif not slash and name.lower().endswith(".ipynb"):
                self._student(name[:-6], name[:-6], name[:-6]).add(name, entry)
            elif not slash and name.lower().endswith(".zip"):
                zips.append((name, entry))
        known = {key.casefold(): key for key in self._students}
        for name, entry in zips:
            bare = RESULTS_SUFFIX.sub("", name[:-4])
            if key := name[:-4] if name[:-4] in self._students else known.get(bare.casefold(), bare):
                self._student(key, key, key).add(name, entry)


def _layout(names: list[str]) -> re.Pattern[str] | None:
    """The LMS whose pattern most of the work follows."""
    work = [name for name in names if name.lower().endswith(WORK)] or names
    for pattern in (MOODLE, BLACKBOARD, CANVAS):
        matches = list(filter(None, map(pattern.fullmatch, work)))
        # hw_1_2_ann.ipynb and hw_1_2_bo.ipynb only look like Canvas's names, which number each attachment.
        prefixes = [m.string.removesuffix(m["file"] or "") for m in matches if m.string.endswith(".ipynb")]
        if 2 * len(matches) > len(work) and not (pattern is CANVAS and 0 < 2 * len(set(prefixes)) <= len(prefixes)):
            return pattern
    return None


def _wrapper(paths: list[str]) -> str:
    """The folders around the whole class, if it was zipped or unzipped with any."""
    work, wrapper = [path for path in paths if path.lower().endswith(WORK)], ""
    while work and not _layout(work) and len(tops := {path.partition("/")[:2] for path in work}) == 1:
        top = "".join(tops.pop())
        work = [path.removeprefix(top) for path in work]
        kinds = Counter("folder" if "/" in path else path.lower().rpartition(".")[2] for path in work)
        if not top.endswith("/") or not (_layout(work) or kinds["folder"] or max(kinds.values()) > 1):
            break
        wrapper += top
    return wrapper


def _give_slugs(students: list[Student]) -> None:
    alike = Counter(student.key.casefold() for student in students)
    for student in students:
        slug = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "_-" else "_" for c in student.key)[:48]
        plain = slug == student.key.replace(" ", "_") == student.key and alike[student.key.casefold()] == 1
        student.slug = slug if plain else f"{slug}-{digest(student.key)[:6]}"


@contextmanager
def open_download(path: Path, out: Path) -> Iterator[Download]:
    def entry(name: str, size: int, read: Callable[[], bytes]) -> Entry:
        return Entry(unicodedata.normalize("NFC", name.encode(errors="replace").decode()), size, read)

    def refuse_link() -> bytes:
        raise Unreadable("it is a link, and links are not followed")

    if path.is_dir():
        files = [file for file in sorted(path.resolve().rglob("*")) if not file.is_relative_to(out.resolve())]
        names = {file: file.relative_to(path.resolve()).as_posix() for file in files}
        yield Download(
            [
                entry(name, file.stat().st_size, file.read_bytes)
                if file.is_file() and not file.is_symlink()
                else entry(name + "/" * (file.is_dir() and not file.is_symlink()), 0, refuse_link)
                for file, name in names.items()
            ]
        )
        return
    try:
        archive = zipfile.ZipFile(path)
    except FileNotFoundError:
        raise GradekitError(f"{path}: no such file or folder") from None
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise GradekitError(f"{path} is neither a folder nor a whole zip file. Download it again") from None
    with archive:
        yield Download([entry(entry_name(i), i.file_size, partial(read_entry, archive, i)) for i in archive.infolist()])
