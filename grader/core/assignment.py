"""An assignment's four folders, and whether its generated files are up to date."""

import re
import tomllib
from pathlib import Path

import msgspec

from .errors import GradekitError, command_line
from .files import Files, digest, matching, read_folder, with_unix_line_ends
from .key import FORMAT, HiddenKey, PublicKey, decode_stored
from .layout import (
    FOLDERS,
    FOR_STUDENTS,
    HIDDEN_KEY,
    LOCK,
    PRIVATE,
    PUBLIC_KEY,
    REPEATS,
    RESULTS,
    SETTINGS,
    SOLUTION,
    TEMPLATE,
)
from .requirements import installed_version
from .settings import Settings


class Step(msgspec.Struct):
    fingerprint: str
    outputs: dict[str, str]  # Digests, by path.


class Lock(msgspec.Struct, kw_only=True):
    """What the last build read and wrote."""

    format: int = FORMAT
    gradekit: str = ""
    sources: dict[str, str] = {}
    steps: dict[str, Step] = {}

    @property
    def outputs(self) -> dict[str, str]:
        return {name: value for step in self.steps.values() for name, value in step.outputs.items()}


class Assignment:
    def __init__(self, root: Path, overlay: Files | None = None) -> None:
        """`overlay` has files to be read in place of those in the folder."""
        self.root = root
        self.files: Files = {}
        for folder in FOLDERS:
            self.files |= matching(read_folder(root / folder, f"{folder}/"), FOR_STUDENTS + PRIVATE)
        self.files |= overlay or {}
        self.settings = _read_settings(self.files[SETTINGS].decode("utf-8-sig", "replace"))
        self.lock = Lock()
        if LOCK in self.files:
            self.files[LOCK] = with_unix_line_ends(self.files[LOCK])
            self.lock = decode_stored(self.files[LOCK], Lock, LOCK, f"delete it and {self._rebuild}")
        for name, built in self.lock.outputs.items():
            if name in self.files:
                self.files[name] = _as_built(self.files[name], built)
        generated = {LOCK, PUBLIC_KEY, HIDDEN_KEY, TEMPLATE, SOLUTION, RESULTS, REPEATS, *self.lock.outputs}
        self.sources = {name: content for name, content in self.files.items() if name not in generated}

    @property
    def _rebuild(self) -> str:
        return f"run `{command_line('grade', 'build', '--assignment', self.root)}`"

    def source_digests(self) -> dict[str, str]:
        # Git may change the line ends of a checkout.
        return {name: digest(content.replace(b"\r\n", b"\n")) for name, content in self.sources.items()}

    def changed_since_build(self) -> list[str]:
        sources = self.source_digests()
        edited = [name for name in sources | self.lock.sources if sources.get(name) != self.lock.sources.get(name)]
        return edited + [name for name in self.lock.outputs if name not in self.files]

    def refuse_as_output(self, out: Path) -> None:
        if any(out.resolve().is_relative_to(self.root / folder) for folder in FOLDERS):
            raise GradekitError(f"{out} would become part of the assignment. Choose a place outside its four folders")

    def refuse_if_stale(self) -> None:
        if not self.lock.steps:
            raise GradekitError(f"the assignment has not been built: {self._rebuild}")
        if changed := self.changed_since_build():
            raise GradekitError(f"{changed[0]} changed after the fixtures were built; to rebuild them, {self._rebuild}")
        for library in self.settings.libraries:
            _require(library)

    def keys(self) -> tuple[PublicKey, HiddenKey]:
        self.refuse_if_stale()
        return (
            decode_stored(self.files[PUBLIC_KEY], PublicKey, PUBLIC_KEY, self._rebuild),
            decode_stored(self.files[HIDDEN_KEY], HiddenKey, HIDDEN_KEY, self._rebuild),
        )


def _as_built(content: bytes, built: str) -> bytes:
    """Undo what git did to a generated file's line ends, if that gives the very file that the build wrote."""
    if b"\0" in content:
        return content
    unix = with_unix_line_ends(content)
    return next((form for form in (unix, unix.replace(b"\n", b"\r\n")) if digest(form) == built), content)


def _require(library: str) -> None:
    """A missing one would otherwise fail just those students who use it."""
    if not installed_version(library):
        install = command_line("pip", "install", library)
        raise GradekitError(f"{SETTINGS} lists a library that is not installed: {install}")


def _read_settings(text: str) -> Settings:
    try:
        return msgspec.convert(tomllib.loads(text), Settings)
    except tomllib.TOMLDecodeError as error:
        raise GradekitError(f"{SETTINGS}: {error}. Mend the TOML there; text needs quotes") from None
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
    if unknown := re.match(r"Object contains unknown field `(.*)`", problem):
        import difflib

        known = set(re.findall(r"'(\w+)': \{", str(msgspec.json.schema(Settings))))
        guess = difflib.get_close_matches(unknown[1], known - {unknown[1]}, 1)
        mend = f"Did you mean `{guess[0]}`?" if guess else "docs/reference.md lists the settings and their tables."
        raise setting_error(text, f"{path}.{unknown[1]}", f"there is no setting `{unknown[1]}` here. {mend}")
    raise setting_error(
        text, path, f"{path.strip('.`')}: {problem}. docs/reference.md lists the settings.".lstrip(": ")
    )


def setting_error(text: str, path: str, problem: str) -> GradekitError:
    """Point at the line of a path such as results.checks[1].points, by finding each of its names in turn."""
    # A comment may hold the same names. It goes, and its line ends stay.
    text = re.sub(r"(?m)^\s*?#.*", lambda comment: "\n" * comment[0].count("\n"), text)
    position = 0
    for name, index in re.findall(r"([\w-]+)(?:\[(\d+)\])?", path):
        found = list(re.compile(rf"\b{name}\b(?=\s*[=\].])").finditer(text, position))
        position = found[min(int(index or 0), len(found) - 1)].start() if found else position
    line = text.count("\n", 0, position) + 1
    return GradekitError(f"{SETTINGS}, line {line}: {problem}")
