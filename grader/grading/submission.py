"""Finds the notebook and the results among whatever was handed in."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from ..core.archive import Upload, unpack_zip
from ..core.errors import Unreadable
from ..core.files import Files
from ..core.key import PublicKey
from ..core.report import printable
from ..core.target import Target
from ..notebook.alignment import Alignment
from ..notebook.cells import Cell, read_cells
from ..notebook.notebook import Notebook
from ..questions.arrays import Arrays, read_arrays
from .modules import COPY_NUMBER, modules_beside

DEEPEST_ZIP = 3
MOST_FILES = 20_000
MOST_RIVALS = 8
ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")
NOTEBOOK_START = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*\{[\s\0]*("|$)')


class Submission:
    """Each of `notebook` and `arrays` is None if its file is absent, or if its `problem` says why it is useless."""

    def __init__(self, uploads: list[Upload], key: PublicKey) -> None:
        self.key = key
        self.rivals: list[Upload] = []  # The notebooks that may be the one to grade, the likeliest first.
        self.notebook_file: Upload | None = None
        self.notebook: Notebook | None = None
        self.module_files: dict[str, Upload] = {}  # The Python files beside it, by the path that they get.
        self.results_files: dict[str, Upload] = {}
        self.arrays: Arrays | None = None
        self.notebook_problem = self.results_problem = ""
        self.notes: list[str] = []
        self.review: list[str] = []
        self._cells: dict[Upload, list[Cell]] = {}
        self._reasons: dict[Upload, str] = {}  # Why a file is not used, if it is not.
        self._files_left = MOST_FILES
        self._everything = [file for upload in uploads for file in self._unpacked(upload)]
        self.files = [file for file in self._everything if not file.is_litter]
        arrays = key.results.settings.arrays.values() if key.results else ()
        wanted = {array.file.lower(): array.file for array in arrays}
        self._find_notebooks([file for file in self.files if _plain_name(file) not in wanted])
        self._choose_results(wanted, [upload for upload in uploads if _is_zip(upload)])
        if self.rivals:
            self.choose(self.rivals[0])

    @property
    def modules(self) -> Files:
        return {name: file.content for name, file in self.module_files.items()}

    def choose(self, file: Upload) -> None:
        """Make this one of the rivals the notebook."""
        self.notebook_file, self.notebook, self.notebook_problem = file, None, ""
        try:
            self.notebook = Notebook(self._cells[file], is_handed_in=True)
            self.module_files = modules_beside(file, self.files)
        except Unreadable as problem:
            self.notebook, self.notebook_problem = None, f"{shown(file)} cannot be graded: {problem}."

    def graded_files(self) -> list[Upload]:
        notebooks = [self.notebook_file] if self.notebook_file else []
        return [*notebooks, *self.module_files.values(), *self.results_files.values()]

    def unused(self) -> dict[Upload, str]:
        graded = set(self.graded_files())
        reasons = {file: self._reasons.get(file) or file.problem for file in self._everything if file not in graded}
        return {file: reason or "neither a notebook nor a results file" for file, reason in reasons.items()}

    def attempts_holding(self, file: Upload) -> list[int]:
        """It, or a copy. Two notebooks are copies if their cells hold the same text."""
        if file in self._cells:
            return sorted({other.attempt for other in self._cells if self._text(other) == self._text(file)})
        return sorted({other.attempt for other in self.files if other.content == file.content})

    def _text(self, file: Upload) -> list[tuple[bool, str]]:
        return [(cell.is_code, cell.source) for cell in self._cells[file] if cell.source.strip()]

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

    def _find_notebooks(self, files: list[Upload]) -> None:
        damaged = []
        for file in files:
            named_so = file.name.lower().endswith(".ipynb")
            is_module = len(files) > 1 and file.name.endswith(".py")
            given_alone = "/" not in file.name and not _is_archive(file) and not is_module
            if named_so or given_alone or NOTEBOOK_START.match(file.content[:200]):
                try:
                    if file.problem:
                        raise Unreadable(file.problem)
                    self._cells[file] = read_cells(file.content)
                except Unreadable as problem:
                    if named_so or given_alone:
                        self._reasons[file] = str(problem)
                        damaged.append(file)
        if self._cells:
            self._reasons = {file: why for file, why in self._reasons.items() if file.name.lower().endswith(".ipynb")}
            self._find_rivals([file for file in damaged if file.name.endswith(".ipynb")])
        elif damaged:
            file = max(damaged, key=lambda file: (file.name.endswith(".ipynb"), file.attempt))
            self.notebook_problem = f"{shown(file)} cannot be read as a notebook: {self._reasons[file]}."

    def _find_rivals(self, damaged: list[Upload]) -> None:
        """Those of the latest attempt that holds answers to this assignment."""
        written = {file: self._answers_written(cells) for file, cells in self._cells.items()}

        def likelihood(file: Upload) -> tuple[object, ...]:
            return (
                written[file] > 0,
                _precedence(file),
                written[file],
                -file.name.count("/"),
                -len(file.name),
                file.name,
            )

        first, *others = sorted(self._cells, key=likelihood, reverse=True)
        self.rivals = [first]
        for file in (first, *others):
            self._reasons[file] = f"{'a later' if first.attempt > file.attempt else 'another'} notebook was graded"
            is_rival = written[file] > 0 and _precedence(file) == _precedence(first)
            if is_rival and len(self.rivals) < MOST_RIVALS and self._text(file) not in map(self._text, self.rivals):
                self.rivals.append(file)
        if later := [file for file in (*others, *damaged) if _precedence(file) > _precedence(first)]:
            why = "is damaged" if later[0] in damaged else "holds no answers to this assignment"
            self.notes.append(f"The later {shown(later[0])} {why}, so it was passed over for {shown(first)}.")
            self.review.append(self.notes[-1])
        elif any(file.attempt < first.attempt for file in others):
            self.notes.append("There were several attempts. The latest was graded.")

    def _answers_written(self, cells: list[Cell]) -> int:
        if self.key.outline:
            return Alignment(self.key.outline.cells, cells).answers_written()
        code = "\n".join(cell.source for cell in cells if cell.is_code)
        names = [Target.parse(answer).short_name for answer in self.key.lesson.answers]
        return sum(f"def {name}" in code and f'{name} is not written yet")' not in code for name in names)

    def _choose_results(self, wanted: dict[str, str], zips: list[Upload]) -> None:
        if not self.key.results:
            return
        folders: dict[tuple[int, str], dict[str, Upload]] = defaultdict(dict)
        for file in self.files:
            if name := wanted.get(_plain_name(file)):
                folders[file.attempt, file.name.rpartition("/")[0]][name] = file
                self._reasons[file] = "other results were graded"

        def preference(place: tuple[int, str]) -> tuple[object, ...]:
            attempt, folder = place
            return attempt, len(folders[place]), folder.endswith(".zip"), -folder.count("/"), folder

        broken = sorted(filter(_is_archive, self.files), key=lambda file: file.attempt)
        # The preferred folder's files win; another folder supplies only what that one lacks.
        for place in sorted(folders, key=preference):
            self.results_files |= folders[place]
        if self.results_files:
            if broken and broken[-1].attempt > max(file.attempt for file in self.results_files.values()):
                self.notes.append(f"The later {shown(broken[-1])} cannot be read, so earlier results were graded.")
                self.review.append(self.notes[-1])
            try:
                self.arrays = read_arrays(self.results_files, self.key.results.settings, self.key.limits.file_mb)
            except Unreadable as problem:
                self.results_problem = f"{problem}".rstrip(".?") + "."
        elif broken:
            self.results_problem = f"{shown(broken[-1])} cannot be read: {broken[-1].problem or 'it is not a zip file'}"
        elif zips:
            self.results_problem = f"{shown(zips[-1])} holds no {' or '.join(wanted.values())}."


def _is_zip(file: Upload) -> bool:
    return file.content.startswith(b"PK") and not file.name.lower().endswith((".npz", ".docx", ".xlsx", ".pptx"))


def _is_archive(file: Upload) -> bool:
    return file.name.lower().endswith(ARCHIVES) or (_is_zip(file) and not file.name.endswith(".ipynb"))


def _plain_name(file: Upload) -> str:
    return COPY_NUMBER.sub("", PurePosixPath(file.name).name).lower()


def _precedence(file: Upload) -> tuple[bool, int]:
    return not file.name.endswith("-checkpoint.ipynb"), file.attempt


def shown(file: Upload) -> str:
    return printable(PurePosixPath(file.name).name, 80)
