"""Sorts the files of an LMS download, or of a plain folder, by student. Nothing is unpacked to disk."""

import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..core.archive import LITTER, entry_name, read_entry
from ..core.errors import GradekitError, Unreadable
from ..core.files import is_litter
from .lms import FOLDERS, LAYOUTS, SYSTEMS
from .lms.base import WORK, Claim, Known, Layout, TwoReadings

DEEPEST_WRAPPER = 4


class Entry(NamedTuple):
    path: str  # A folder's ends in a slash.
    size: int
    saved: float  # When it was last changed, or 0 if the download does not say.
    read: Callable[[], bytes]


class Sorted(NamedTuple):
    layout: Layout
    claims: list[tuple[Claim, Entry]]
    unclaimed: dict[str, str]  # The reason, by path.


def sort_download(entries: list[Entry], known: Known) -> Sorted:
    kept = [entry for entry in entries if not is_litter(entry.path)]
    layout, wrapper = _layout([entry.path for entry in kept], known)
    inside: dict[str, list[Entry]] = {}  # A zip can hold one name twice.
    for entry in kept:
        if entry.path.startswith(wrapper):
            inside.setdefault(entry.path.removeprefix(wrapper), []).append(entry)
    claims = [(claim, entry) for claim in layout.claims(list(inside), known) for entry in inside[claim.path]]
    remarks = {entry.path: claim.remark for claim, entry in claims}
    unclaimed = {}
    for path in (entry.path for entry in entries if not entry.path.endswith("/")):
        if is_litter(path):
            unclaimed[path] = LITTER
        elif path not in remarks:
            unclaimed[path] = "its name ties it to no student"
        elif remarks[path]:
            unclaimed[path] = remarks[path]
    return Sorted(layout, claims, unclaimed)


def _layout(paths: list[str], known: Known) -> tuple[Layout, str]:
    """The one that all the work fits, and the folders around the whole class."""
    work = [path for path in paths if path.lower().endswith(WORK)] or [path for path in paths if path[-1:] != "/"]
    chosen = LAYOUTS.get(known.option)
    for wrapper in _wrappers(work):
        names = [path.removeprefix(wrapper) for path in work]
        for system in SYSTEMS:
            misfits = [name for name in names if not system.fits(name)]
            if len(misfits) == len(names) or chosen not in (None, system):
                continue
            if not chosen and not system.is_plausible(names):
                continue
            if misfits and not chosen:
                raise TwoReadings(
                    f"this looks like a download from {system.name}, but {misfits[0]} does not fit that. "
                    f"Settle it with --layout {system.options[0]}, which leaves it out, or with --layout folders"
                )
            return system, wrapper
    if chosen not in (None, FOLDERS):
        raise GradekitError(f"no file is named as --layout {known.option} expects. docs/class.md lists the layouts")
    return FOLDERS, ""


def _wrappers(work: list[str]) -> Iterator[str]:
    wrapper = ""
    for _ in range(DEEPEST_WRAPPER):
        yield wrapper
        tops = {"".join(path.removeprefix(wrapper).partition("/")[:2]) for path in work}
        if len(tops) != 1 or not (top := tops.pop()).endswith("/"):
            return
        wrapper += top


@contextmanager
def open_download(path: Path, out: Path) -> Iterator[list[Entry]]:
    if path.is_dir():
        folder, out = path.resolve(), out.resolve()
        yield [_file_entry(file, folder) for file in sorted(folder.rglob("*")) if not file.is_relative_to(out)]
        return
    try:
        archive = zipfile.ZipFile(path)
    except FileNotFoundError:
        raise GradekitError(f"{path}: no such file or folder") from None
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise GradekitError(f"{path} is neither a folder nor a whole zip file. Download it again") from None
    with archive:
        yield [
            Entry(_normal(entry_name(entry)), entry.file_size, _saved(entry), partial(read_entry, archive, entry))
            for entry in archive.infolist()
        ]


def _file_entry(file: Path, folder: Path) -> Entry:
    def refuse() -> bytes:
        raise Unreadable("it is a link, and links are not followed")

    name = _normal(file.relative_to(folder).as_posix())
    if file.is_file() and not file.is_symlink():
        return Entry(name, file.stat().st_size, file.stat().st_mtime, file.read_bytes)
    return Entry(f"{name}/" if file.is_dir() and not file.is_symlink() else name, 0, 0.0, refuse)


def _saved(entry: zipfile.ZipInfo) -> float:
    with suppress(ValueError):
        if entry.date_time[0] > 1980:  # The earliest that a zip can hold, which means that there is none.
            return datetime(*entry.date_time).timestamp()
    return 0.0


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())
