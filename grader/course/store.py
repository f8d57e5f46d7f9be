"""What a class run keeps in DIR/.state, so that the next one can carry on."""

from pathlib import Path
from typing import Any

import msgspec

from ..core.files import write_file
from ..core.key import decode_stored
from ..core.report import Report

FORMAT = 1


class Record(msgspec.Struct, kw_only=True):
    """One student's grade, before any adjustment."""

    format: int = FORMAT
    fingerprint: str = ""
    report: Report
    unused: dict[str, str] = {}
    answers: dict[str, str] = {}
    curves: dict[str, list[float | None]] = {}  # JSON stores NaN as null.
    notebook: list[dict[str, Any]] | None = None  # Only of a submission that needs review.


class Adjustment(msgspec.Struct):
    student: str
    check: str  # A check's id, "total" or "late".
    score: float | None
    comment: str


class GradebookFile(msgspec.Struct):
    name: str
    content: bytes
    column: str | None


class ClassState(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    scores: dict[str, float | None] = {}  # As the last finished run left them.
    adjustments: list[Adjustment] = []
    gradebook: GradebookFile | None = None


class Store:
    def __init__(self, out: Path) -> None:
        self.folder = out / ".state"
        for unfinished in out.glob("**/.*.unfinished"):
            unfinished.unlink()

    def state(self) -> ClassState:
        path = self.folder / "class.json"
        mend = "delete it, and give --adjust and --gradebook again"
        return decode_stored(path.read_bytes(), ClassState, str(path), mend) if path.exists() else ClassState()

    def save_state(self, state: ClassState) -> None:
        write_file(self.folder / "class.json", msgspec.json.encode(state))

    def record(self, slug: str) -> Record | None:
        path = self.folder / "students" / f"{slug}.json"
        if not path.exists() or not path.stat().st_size:  # A power cut can leave a renamed file empty.
            return None
        return decode_stored(path.read_bytes(), Record, str(path), "delete it to grade that student again")

    def save_record(self, slug: str, record: Record) -> None:
        write_file(self.folder / "students" / f"{slug}.json", msgspec.json.encode(record))
