"""No LMS: a folder, a notebook or a zip for each student, under their name."""

import re
from collections.abc import Iterator

from ..names import plain
from ..records import Student
from .base import WORK, Claim, Known, Layout, Roll, TwoReadings

COPY_NUMBER = re.compile(r" ?\(\d+\)$")  # What a browser adds to a name that it has seen.
RESULTS_SUFFIX = re.compile(r"(?i)[ _.-]*results?$")
FEWEST_TO_TELL = 3


class Folders(Layout):
    name = "a folder or a file for each student"
    options = ("folders", "flat")

    def fits(self, path: str) -> bool:
        return True

    def claims(self, paths: list[str], known: Known) -> Iterator[Claim]:
        wrapper = _wrapper([path for path in paths if path.lower().endswith(WORK)], known)
        names = {path: path.removeprefix(wrapper) for path in paths if path.startswith(wrapper)}
        owners = {path: owner for path, name in names.items() if (owner := _owner(name))}
        spelled = {key.casefold(): key for key in (*(student.key for student in known.students), *owners.values())}
        for path, name in names.items():
            if "/" not in name and name.lower().endswith(".zip"):
                stem = COPY_NUMBER.sub("", name[:-4])
                bare = RESULTS_SUFFIX.sub("", stem)
                owners[path] = spelled.get(stem.casefold()) or spelled.get(bare.casefold(), bare)
            if key := owners.get(path):
                yield Claim(path, Student(key, key, "folders"), name.partition("/")[2] if "/" in name else name)


def _owner(name: str) -> str:
    folder, slash, _ = name.partition("/")
    if slash:
        return "" if folder == ".." else COPY_NUMBER.sub("", folder)
    return COPY_NUMBER.sub("", name[:-6]) if name.lower().endswith(".ipynb") else ""


def _wrapper(work: list[str], known: Known) -> str:
    """The folders around the whole class, if it was zipped or unzipped with any."""
    tops = {"".join(path.partition("/")[:2]) for path in work}
    if len(tops) != 1 or not (top := tops.pop()).endswith("/"):
        return ""
    inside = [path.removeprefix(top) for path in work]
    roll, keys = Roll(known.members), {plain(name) for name in (*known.groups, *(s.key for s in known.students))}

    def is_known(name: str) -> bool:
        return plain(name) in keys or bool(roll.find(name))

    if is_known(top[:-1]) and known.option != "flat":
        return ""
    deeper = _wrapper(inside, known)
    folders = {_owner(path) for path in inside if "/" in path}
    files = sorted({_owner(path) for path in inside if "/" not in path} - {""})
    zips = {path for path in inside if "/" not in path and not RESULTS_SUFFIX.search(path[:-4]) and not _owner(path)}
    if deeper or known.option == "flat" or len(folders) > 1:
        return top + deeper
    if known.option == "folders":
        return ""
    if any(map(is_known, [*folders, *files])) or (folders and top[:-1] == known.download_name):
        return top
    unrelated = [name for name in files if name == files[0] or not name.startswith(files[0])]
    if max(len(unrelated), len(zips)) >= FEWEST_TO_TELL or (top[:-1] == known.download_name and len(work) > 1):
        return top
    if max(len(unrelated), len(zips)) > 1:
        raise TwoReadings(
            f"{top} could be one student's folder, or hold a file for each student. "
            "Settle it with --layout folders or --layout flat"
        )
    return ""
