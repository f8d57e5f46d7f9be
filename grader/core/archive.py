"""Handed-in files and zips, read into memory within limits."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .errors import GradekitError, Unreadable
from .files import is_litter

MOST_ENTRIES = 10_000
LITTER = "left behind by an operating system or Jupyter"


class Upload(NamedTuple):
    name: str  # A path with forward slashes. Only a file given on its own has none.
    content: bytes = b""
    problem: str = ""  # Why its content was not read.
    attempt: int = 0  # Later attempts have higher numbers.
    is_litter: bool = False  # Then it is only listed, as unused.


def too_large(limit_mb: int) -> str:
    return f"it is larger than the size limit of {limit_mb} MB"


def read_paths(paths: list[Path], limit_mb: int) -> list[Upload]:
    uploads = []
    for path in paths:
        if not path.is_file() and not path.is_dir():
            raise GradekitError(f"{path}: no such file or folder")
        room = limit_mb * 10**6
        for name, file in sorted(_named_files(path).items(), key=_smallest_first):
            room -= file.stat().st_size
            uploads.append(Upload(name, file.read_bytes()) if room >= 0 else Upload(name, problem=too_large(limit_mb)))
    return uploads


def _named_files(path: Path) -> dict[str, Path]:
    """The file itself, or all in the folder but litter."""
    if not path.is_dir():
        return {path.name: path}
    inside = {file.relative_to(path).as_posix(): file for file in files_in(path)}
    return {f"{path.resolve().name}/{name}": file for name, file in inside.items() if not is_litter(name)}


def _smallest_first(named: tuple[str, Path]) -> tuple[int, str]:
    return named[1].stat().st_size, named[0]


def files_in(folder: Path) -> Iterator[Path]:
    """Links are left out: a student's could point at the solution."""
    return (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def open_zip(content: bytes) -> zipfile.ZipFile:
    if content.count(b"PK\1\2") > MOST_ENTRIES:  # Counted first, since opening lists them all.
        raise Unreadable(f"it holds more files than the limit of {MOST_ENTRIES:,}")
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except Exception:  # Damaged zips raise many kinds.
        raise Unreadable("it is not a whole zip file. Was its download or upload cut short?") from None


def entry_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & 0x800:  # Macs write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & 1:
        raise Unreadable("it is locked with a password")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile cannot bound the others.
        raise Unreadable("it is compressed in an unusual way. Zip it again with the standard method, Deflate")
    try:
        with archive.open(entry) as stream:
            return stream.read(entry.file_size)  # Without a size, a lying header could inflate to a gigabyte.
    except Exception:
        raise Unreadable("it is damaged inside its zip") from None


def unpack_zip(upload: Upload, room: int, limit_mb: int) -> list[Upload]:
    archive = open_zip(upload.content)
    entries = {entry_name(entry): entry for entry in archive.infolist()}
    entries = {name: entry for name, entry in entries.items() if name and not name.endswith("/")}
    if sum(entry.file_size for name, entry in entries.items() if not is_litter(name)) > room:
        raise Unreadable(f"unpacked, {too_large(limit_mb)}")
    members = []
    for name, entry in entries.items():
        member = Upload(f"{upload.name}/{name}", attempt=upload.attempt)
        if is_litter(name):
            members.append(member._replace(problem=LITTER, is_litter=True))
            continue
        try:
            members.append(member._replace(content=read_entry(archive, entry)))
        except Unreadable as problem:
            members.append(member._replace(problem=str(problem)))
    return members
