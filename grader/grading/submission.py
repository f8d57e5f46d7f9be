"""Finds the notebook and the results among whatever was handed in."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from ..core.archive import LITTER, Upload, unpack_zip
from ..core.errors import Unreadable
from ..core.files import Files
from ..core.key import PublicKey
from ..core.report import printable
from ..core.target import Target
from ..notebook.cells import Cell, read_cells
from ..notebook.notebook import Notebook
from ..questions.arrays import Arrays, read_arrays

DEEPEST_ZIP = 3
MOST_FILES = 20_000
MOST_MODULES, MOST_MODULE_BYTES, DEEPEST_MODULE = 200, 5_000_000, 4
ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")
NOTEBOOK_START = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*\{[\s\0]*("|$)')
COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))(?=\.\w+$)")  # What an LMS or a browser adds to a name that it has seen.


class Submission:
    """Each of `notebook` and `arrays` is None if its file is absent, or if its `problem` says why it is useless."""

    def __init__(self, uploads: list[Upload], key: PublicKey) -> None:
        self.key = key
        self.notebook_file: Upload | None = None
        self.notebook: Notebook | None = None
        self.modules: Files = {}  # The Python files beside it.
        self.arrays: Arrays | None = None
        self.notebook_problem = self.results_problem = ""
        self.notes: list[str] = []
        self.review: list[str] = []
        self.unused: dict[str, str] = {}  # The reason, by file name.
        self._files_left = MOST_FILES
        files = [file for upload in uploads for file in self._unpacked(upload)]
        self.unused |= {file.name: file.problem or "neither a notebook nor a results file" for file in files}
        files = [file for file in files if file.problem != LITTER]
        wanted = (
            {array.file.lower(): array.file for array in key.results.settings.arrays.values()} if key.results else {}
        )
        self._choose_notebook([file for file in files if _plain_name(file) not in wanted])
        self._choose_modules(files)
        self._choose_results(files, wanted, [upload for upload in uploads if _is_zip(upload)])

    def _unpacked(self, upload: Upload) -> Iterator[Upload]:
        room = self.key.limits.file_mb * 10**6
        pending = [(upload, 0)]
        for file, depth in pending:
            if not _is_zip(file):
                yield file
                continue
            try:
                if depth >= DEEPEST_ZIP or self._files_left <= 0:
                    raise Unreadable("it is one of too many zips inside zips")
                members = unpack_zip(file, room, self.key.limits.file_mb)
            except Unreadable as problem:
                yield file._replace(problem=str(problem))
                continue
            room -= sum(len(member.content) for member in members)
            self._files_left -= len(members) + 1
            pending += [(member, depth + 1) for member in members]

    def _choose_notebook(self, files: list[Upload]) -> None:
        readable: dict[Upload, list[Cell]] = {}
        damaged = []
        for file in files:
            named_so = file.name.lower().endswith(".ipynb")
            given_alone = "/" not in file.name and not _is_archive(file) and not (len(files) > 1 and _is_python(file))
            if named_so or given_alone or NOTEBOOK_START.match(file.content[:200]):
                try:
                    if file.problem:
                        raise Unreadable(file.problem)
                    readable[file] = read_cells(file.content)
                except Unreadable as problem:
                    if named_so or given_alone:
                        self.unused[file.name] = str(problem)
                        damaged.append(file)
        if readable:
            self._read_best(readable, [file for file in damaged if file.name.endswith(".ipynb")])
        elif damaged:
            file = max(damaged, key=lambda file: (file.name.endswith(".ipynb"), file.attempt))
            self.notebook_problem = f"{_shown(file)} cannot be read as a notebook: {self.unused[file.name]}."

    def _read_best(self, notebooks: dict[Upload, list[Cell]], damaged: list[Upload]) -> None:
        written = {file: self._answers_written(cells) for file, cells in notebooks.items()}
        self.notebook_file = best = max(notebooks, key=lambda f: (written[f] > 0, _precedence(f), written[f], f.name))
        self.unused |= {
            file.name: f"{'a later' if best.attempt > file.attempt else 'another'} notebook was graded"
            for file in notebooks
        }
        del self.unused[best.name]
        if later := [file for file in (*notebooks, *damaged) if _precedence(file)[:2] > _precedence(best)[:2]]:
            self.review.append(f"The later {_shown(later[0])} is blank or damaged, so {_shown(best)} was graded.")
        elif any(file.attempt < best.attempt for file in notebooks):
            self.notes.append(f"There were several attempts. The latest, {_shown(best)}, was graded.")
        rivals = [file for file in notebooks if written[file] > 0 and _precedence(file) == _precedence(best)]
        if any(notebooks[file] != notebooks[best] for file in rivals):
            self.review.append(f"Several notebooks hold answers. {_shown(best)} was graded.")
        try:
            self.notebook = Notebook(notebooks[best])
        except Unreadable as problem:
            self.notebook_problem = f"{_shown(best)} cannot be graded: {problem}."

    def _choose_modules(self, files: list[Upload]) -> None:
        """Those in the notebook's folder or below it, or else those that were handed in on their own."""
        if not self.notebook_file:
            return
        folder = "".join(self.notebook_file.name.rpartition("/")[:2])
        python = [file for file in files if _is_python(file) and not file.problem]
        room = MOST_MODULE_BYTES
        for file in sorted(
            python, key=lambda file: (not file.name.startswith(folder), -file.attempt, file.name.count("/"))
        ):
            is_beside = file.name.startswith(folder) and ".zip/" not in file.name.removeprefix(folder)
            name = COPY_NUMBER.sub("", file.name.removeprefix(folder) if is_beside else PurePosixPath(file.name).name)
            parts = name.removesuffix(".py").split("/")
            if not is_importable(parts) or name in self.modules:
                continue
            if (room := room - len(file.content)) < 0 or len(self.modules) == MOST_MODULES:
                self.review.append(
                    f"Python files were left out, past {MOST_MODULES} files or {MOST_MODULE_BYTES:,} bytes."
                )
                return
            self.modules[name] = file.content
            self.unused.pop(file.name, None)

    def _answers_written(self, cells: list[Cell]) -> int:
        code = "\n".join(cell.source for cell in cells if cell.is_code)
        names = [Target.parse(answer).short_name for answer in self.key.lesson.answers]
        return sum(f"def {name}" in code and f'{name} is not written yet")' not in code for name in names)

    def _choose_results(self, files: list[Upload], wanted: dict[str, str], zips: list[Upload]) -> None:
        if not self.key.results:
            return
        folders: dict[str, dict[str, Upload]] = defaultdict(dict)
        for file in sorted(files, key=lambda file: file.attempt):
            if name := wanted.get(_plain_name(file)):
                folders[file.name.rpartition("/")[0]][name] = file
                self.unused[file.name] = "other results were graded"

        def preference(folder: str) -> tuple[object, ...]:
            found = folders[folder].values()
            return len(found), max(file.attempt for file in found), folder.endswith(".zip"), -folder.count("/"), folder

        if folders:
            # The preferred folder's files win; another folder supplies only what that one lacks.
            chosen = {
                name: file for folder in sorted(folders, key=preference) for name, file in folders[folder].items()
            }
            for file in chosen.values():
                del self.unused[file.name]
            try:
                self.arrays = read_arrays(chosen, self.key.results.settings, self.key.limits.file_mb)
            except Unreadable as problem:
                self.results_problem = f"{problem}".rstrip(".?") + "."
        elif broken := [file for file in files if _is_archive(file) and file.name in self.unused]:
            self.results_problem = (
                f"{_shown(broken[-1])} cannot be read: {broken[-1].problem or 'it is not a zip file'}"
            )
        elif zips:
            self.results_problem = f"{_shown(zips[-1])} holds no {' or '.join(wanted.values())}."


def _is_python(file: Upload) -> bool:
    return file.name.endswith(".py")


def is_importable(parts: list[str]) -> bool:
    """Whether a path of these parts can be a module of the student's."""
    is_name = all(part.isidentifier() and len(part.encode()) < 100 for part in parts)
    return is_name and len(parts) <= DEEPEST_MODULE and parts[0] not in ("selfcheck", "_selfcheck", "data", "asserts")


def _is_zip(file: Upload) -> bool:
    return file.content.startswith(b"PK") and not file.name.lower().endswith((".npz", ".docx", ".xlsx", ".pptx"))


def _is_archive(file: Upload) -> bool:
    return file.name.lower().endswith(ARCHIVES) or (_is_zip(file) and not file.name.endswith(".ipynb"))


def _plain_name(file: Upload) -> str:
    return COPY_NUMBER.sub("", PurePosixPath(file.name).name).lower()


def _precedence(file: Upload) -> tuple[bool, int, int]:
    return not file.name.endswith("-checkpoint.ipynb"), file.attempt, -file.name.count("/")


def _shown(file: Upload) -> str:
    return printable(PurePosixPath(file.name).name, 80)
