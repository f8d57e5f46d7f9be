"""Reading and writing whole sets of files."""

import hashlib
import io
import os
import sys
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

Files = dict[str, bytes]  # By relative path, with forward slashes.
PAUSES = (0.05, 0.2, 0.5) if sys.platform == "win32" else ()  # Seconds. A virus scanner holds a new file for a moment.


def is_litter(path: str) -> bool:
    """Whether an operating system, Python or Jupyter left this file behind."""
    parts = path.split("/")
    hidden = any(part.startswith(".") and part.strip(".") for part in parts)
    return hidden or not {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}.isdisjoint(parts)


def read_folder(folder: Path, prefix: str = "") -> Files:
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {prefix + name: paths[name].read_bytes() for name in sorted(paths) if not is_litter(name)}


def write_file(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that no reader ever finds half of it."""
    if path.is_file() and path.read_bytes() == content:
        return
    with unfinished_beside(path) as unfinished:
        unfinished.write_bytes(content)
        replace_file(unfinished, path)


def replace_file(new: Path, path: Path) -> None:
    """Windows refuses while any program has either file open."""
    for pause in PAUSES:
        with suppress(PermissionError):
            new.replace(path)
            return
        time.sleep(pause)
    try:
        new.replace(path)
    except PermissionError:
        raise PermissionError(f"{path} cannot be replaced. Is it read-only, or open in another program?") from None


@contextmanager
def unfinished_beside(path: Path) -> Iterator[Path]:
    """A hidden file to write first. It is gone afterwards, unless it has taken the other's place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{os.getpid()}{path.suffix}.unfinished")
    try:
        yield unfinished
    finally:
        unfinished.unlink(missing_ok=True)


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        write_file(folder / name, content)


def zipped(files: Mapping[str, bytes]) -> bytes:
    """A zip whose bytes depend on the files alone. Scripts in it are executable."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def unzipped(content: bytes) -> Files:
    """Only for zips of our own. Handed-in ones go through archive.py."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def digest(*parts: bytes | str) -> str:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(hashlib.sha256(part.encode(errors="replace") if isinstance(part, str) else part).digest())
    return whole.hexdigest()[:32]


def with_unix_line_ends(content: bytes) -> bytes:
    """For comparing files that git may have converted. Like git, it takes one with a NUL for binary."""
    return content if b"\0" in content else content.replace(b"\r\n", b"\n")


def code_digest(*folders: Path) -> str:
    return digest(*(path.read_text(encoding="utf-8") for folder in folders for path in sorted(folder.rglob("*.py"))))


def matching(files: Files, patterns: tuple[str, ...]) -> Files:
    return {name: content for name, content in files.items() if any(fnmatchcase(name, pattern) for pattern in patterns)}
