"""The shape of reference/assignment.toml. docs/reference.md explains each setting."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Positive = Annotated[float, Meta(gt=0)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(gt=0)]


class Limits(Struct, forbid_unknown_fields=True, frozen=True):
    cpu_seconds: Count = 2
    wall_seconds: Positive = 10.0
    memory_mb: Count = 1024
    reply_mb: Count = 4
    scratch_mb: Count = 32
    file_mb: Count = 100


class ResultArray(Struct, forbid_unknown_fields=True):
    file: Annotated[str, Meta(pattern=r"^[^/\\]+\.np[yz]$")]
    shape: list[int | Literal["runs"]] = []
    equals: float | None = None

    @property
    def per_run(self) -> bool:
        return self.shape[:1] == ["runs"]


class ResultCheck(Struct, forbid_unknown_fields=True):
    id: str
    title: str
    points: Positive
    array: str
    judge: Literal["mean", "each run"] = "mean"
    margin: Positive | None = None
    also: dict[str, Positive] = {}
    between: tuple[float, float] | None = None
    false_rejections: Annotated[float, Meta(gt=0, lt=0.5)] = 0.001


class Results(Struct, forbid_unknown_fields=True):
    arrays: dict[str, ResultArray]
    checks: Annotated[list[ResultCheck], Meta(min_length=1)]
    runs: Count = 1
    repeats: Count = 1
    agreement: str = ""
    replay: str = ""
    replay_order: list[Count] = []
    replay_tolerance: Positive = 1e-6
    x_label: str = "Point"
    x_step: Positive = 1.0


class Late(Struct, forbid_unknown_fields=True):
    percent: Percent = 0.0
    percent_per_day: Percent = 0.0
    most_percent: Percent = 100.0
    grace_minutes: Annotated[float, Meta(ge=0)] = 0.0
    due: Annotated[datetime, Meta(tz=False)] | None = None


class Settings(Struct, forbid_unknown_fields=True):
    title: str
    source: Literal["gradekit", "nbgrader", "otter"] = "gradekit"  # The names in author/formats.
    seed: Annotated[int, Meta(ge=0)] = 0
    libraries: list[str] = []
    notebook_libraries: list[str] = []
    limits: Limits = field(default_factory=Limits)
    late: Late = field(default_factory=Late)
    results: Results | None = None
