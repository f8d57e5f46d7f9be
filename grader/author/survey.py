"""Runs the reference as a student's notebook is run, and finds out which of its statements the checks need."""

import ast
import math
from collections.abc import Iterable
from importlib import metadata
from importlib.util import find_spec
from typing import NamedTuple

from msgspec.structs import replace

from ..core.errors import GradekitError
from ..core.files import Files
from ..core.key import LessonKey, PublicKey, Timings
from ..core.layout import BESIDE, SETTINGS
from ..core.observation import Observation
from ..core.outcome import RIGHT, Outcome
from ..core.requirements import distribution_name
from ..core.settings import Settings
from ..core.target import Target
from ..grading.plan import Approach, Visit
from ..grading.runner import Runner, Setting
from ..grading.words import describe_error
from ..notebook.dependencies import Dependencies
from ..notebook.lesson import QUICK_SECONDS
from ..notebook.notebook import Notebook
from ..notebook.places import Places
from ..notebook.statements import ANYTHING, Import, Statement
from ..questions.question import ROOM_TO_SPARE, Question
from ..sandbox.base import Sandbox
from ..sandbox.wire import Call
from .code import support_modules
from .progress import with_progress
from .source import Source

TIMES_FOR_THE_REFERENCE = 30  # Of the least time limit, for a step that the checks need.
NOTICEABLE_SECONDS = 0.05


class Need(NamedTuple):
    """A question's demands on the notebook."""

    names: list[str]
    position: int


class Sandboxes(NamedTuple):
    usual: Sandbox
    other: Sandbox  # Its sets have another order, as they will in a student's kernel.


class Recording(Question):
    """Keeps what the reference gives, and judges nothing."""

    def __init__(self, name: str, need: Need, public: Call, hidden: Call | None = None) -> None:
        self.id, self.needs, self.position = name, need.names, need.position
        self.public, self.hidden = public, hidden
        self.observations: list[Observation] = []

    def places(self, places: Places) -> list[int]:
        return [self.position]

    def judge(self, observations: list[Observation], *, hidden: bool) -> Outcome:
        self.observations = [*self.observations, *observations] if hidden else observations
        return RIGHT


class Survey:
    def __init__(self, settings: Settings, source: Source, files: Files, probes: str, sandboxes: Sandboxes) -> None:
        self.settings, self.source, self.files, self.probes = settings, source, files, probes
        self.sandboxes = sandboxes
        self.statements = source.notebook.statements
        self.index = {statement: index for index, statement in enumerate(self.statements)}
        self.owners = {Target.parse(answer).owner for answer in source.answers}
        self.generous_seconds = TIMES_FOR_THE_REFERENCE * float(settings.limits.cpu_seconds)
        self.needed: set[Statement] = set()
        self.named: set[str] = set()  # What the probes take from the notebook.
        self.seen: dict[Statement, Observation] = {}
        self.unfinished: dict[Statement, Outcome] = {}
        self.binds: dict[int, list[str]] = {}

    def position_of(self, names: list[str], preferred: Iterable[int]) -> int:
        """The first preferred place at which all that the names need is defined, or else after the last of that."""
        everything = self.source.notebook.dependencies.needed_for(names)
        for position in preferred:
            before = Dependencies(self.statements[:position])
            used = {*names, *(name for statement in before.needed_for(names) for name in statement.uses)}
            if all(name in before.binders for name in used & self.source.notebook.dependencies.binders.keys()):
                return position
        return max(self.index[statement] for statement in everything) + 1 if everything else 0

    def explore(self, needs: list[Need]) -> None:
        """Run all but the experiment, to see what each statement binds, how long it takes and whether it fails."""
        self.named = {name for need in needs for name in need.names}
        self._guess_needed(needs)
        runner = self._runner(self.source.notebook, self.needed)
        runner.attempt([], Approach(), until=len(self.statements))
        for statement in self.statements:
            original = runner.places.originals.get(statement, statement)
            if stop := runner.setbacks.left_out.get(original):
                self.unfinished[statement] = stop
            elif observation := runner.observed.get(original):
                self.seen[statement] = observation
                if bound := sorted(name for name in observation.bound if not name.startswith("_")):
                    self.binds[self.index[statement]] = bound
                    statement.binds.update(bound)
        self._guess_needed(needs)
        self._refuse_failures()

    def _guess_needed(self, needs: list[Need]) -> None:
        for names, position in needs:
            self.needed.update(Dependencies(self.statements[:position]).needed_for(names))

    def _refuse_failures(self) -> None:
        for statement in (statement for statement in self.statements if statement in self.needed):
            place = self.source.place_of(statement)
            if stop := self.unfinished.get(statement):
                raise GradekitError(f"{place}: {stop.detail} Make it lighter, or raise [limits] in {SETTINGS}")
            if (seen := self.seen.get(statement)) and seen.raised:
                raise GradekitError(f"{place}: the checks need this, but it raises {describe_error(seen.raised)}")

    def settle_needs(self, recordings: list[Recording]) -> None:
        """Names do not show every effect. If leaving out the rest changes a result, find the statements that count."""
        last = max(recording.position for recording in recordings)
        rest = [
            s for s in self.statements[:last] if s in self.seen and not self.seen[s].raised and s not in self.needed
        ]

        def results(needed: set[Statement]) -> list[object]:
            runner = self._runner(self.source.notebook, needed, skipping=True)
            runner.attempt([Visit(recording.position, recording) for recording in recordings], Approach(thorough=False))
            observations = (one for recording in recordings for one in recording.observations)
            return [one.raised.kind if one.raised else bytes(one.value) for one in observations]

        right = results(everything := {*self.needed, *rest})
        if results(self.needed) == right or results(everything) != right:  # A random reference is refused later.
            return
        for statement in with_progress(rest[::-1], "Finding what the checks need", "statement"):
            if results(everything - {statement}) == right:
                everything.remove(statement)
        self.needed = everything

    def record(
        self, place: str, recording: Recording, cells: list[str] | None = None, *, elsewhere: bool = False
    ) -> list[Observation]:
        """What the solution gives, or these cells in its place."""
        runner = self._runner(Notebook.of_code(cells) if cells else self.source.notebook, self.needed, skipping=True)
        if elsewhere:
            runner.setting.sandbox = self.sandboxes.other
        outcome = runner.attempt([Visit(recording.position, recording)], Approach(thorough=False))[recording.id]
        if not outcome.passed:
            raise GradekitError(f"{place}: {outcome.detail} Use smaller inputs, or raise [limits] in {SETTINGS}")
        return recording.observations

    def dispensable(self) -> set[Statement]:
        """What the experiment can do without, unless it names them."""
        slow_or_failing = {s for s, seen in self.seen.items() if seen.raised or seen.seconds > QUICK_SECONDS}
        return (slow_or_failing | self.unfinished.keys()) - self.needed

    def _runner(self, notebook: Notebook, needed: set[Statement], skipping: bool = False) -> Runner:
        timings = self.timings() if skipping else Timings()
        timings.statements |= {self.index[statement]: self.generous_seconds / ROOM_TO_SPARE for statement in needed}
        limits = self.settings.limits
        key = PublicKey(title="", limits=limits, lesson=self._lesson(needed), probes=self.probes, checks=[])
        return Runner(Setting(replace(key, timings=timings), None, self.sandboxes.usual), notebook)

    def timings(self) -> Timings:
        statements = {self.index[s]: seconds for s, seen in self.seen.items() if (seconds := noticeable(seen.seconds))}
        skipped = [s for s in self.statements if s not in self.seen and s not in self.source.experiment]
        return Timings(statements, [self.index[statement] for statement in skipped])

    def _lesson(self, needed: set[Statement]) -> LessonKey:
        # A loop's variable, or any other that no function reads, is free for a student to use.
        read_later = self.named.union(*(statement.uses for statement in needed if statement.defines))
        protected = set()
        for statement in needed:
            if any(target.owner in self.owners for target in statement.defines):
                continue
            is_plain_definition = statement.only_defines and not statement.may_bind_anything
            protected |= statement.binds if is_plain_definition else statement.binds & read_later
        return LessonKey(
            cells=[cell.blank for cell in self.source.code],
            answers=self.source.answers,
            needed=sorted(self.index[statement] for statement in needed),
            protected=sorted(protected - self.owners - {ANYTHING}),
            experiment=[self.index[statement] for statement in self.source.experiment],
            failing=[self.index[statement] for statement, seen in self.seen.items() if seen.raised],
            binds=self.binds,
        )

    def lesson(self, probes: list[Statement]) -> LessonKey:
        key = self._lesson(self.needed)
        key.support = support_files(self.files)
        needed = [statement for statement in self.statements if statement in self.needed] + probes
        imports = [s for s in needed if isinstance(s.node, Import) and all(map(self._is_installed, s.modules))]
        key.imports = list(dict.fromkeys(ast.unparse(statement.node) for statement in imports))
        # What only students need may be missing here, and the key must be the same on every machine.
        theirs = {distribution_name(requirement) for requirement in self.settings.notebook_libraries}
        offered = self._modules_offered()
        key.modules = sorted({name for name in offered if name.partition(".")[0] in theirs or self._is_installed(name)})
        return key

    def _modules_offered(self) -> Iterable[str]:
        shown = Notebook.of_code([cell.blank for cell in self.source.code]).statements
        nodes = [statement.node for statement in shown]
        for node in (part for top in nodes + support_modules(nodes, self.files) for part in ast.walk(top)):
            if isinstance(node, Import):
                for module in Statement(node, "").modules:
                    yield from (module, module.partition(".")[0])
        yield from (module for statement in shown for module in statement.modules)
        for requirement in self.settings.libraries:
            yield from _top_modules(requirement)

    def _is_installed(self, module: str) -> bool:
        """A module that the notebook writes for itself is not."""
        top = module.partition(".")[0]
        return top not in ("selfcheck", "__future__", "__main__") and find_spec(top) is not None


def noticeable(seconds: float) -> float:
    """Rounded up to a power of two, or 0 if it is too short to matter."""
    return 2.0 ** math.ceil(math.log2(seconds)) if seconds > NOTICEABLE_SECONDS else 0.0


def support_files(files: Files) -> list[str]:
    modules = [name for name in files if name.startswith("student_template/") and name.endswith(".py")]
    return [name.partition("/")[2] for name in modules if not name.startswith(BESIDE)]


def _top_modules(requirement: str) -> set[str]:
    try:
        files = metadata.files(distribution_name(requirement)) or []
    except metadata.PackageNotFoundError:
        return set()
    return {file.parts[0] for file in files if file.parts[1:] == ("__init__.py",) and not file.parts[0].startswith("_")}
