"""Makes the answer key, by running the reference through the same probes that will run the students."""

import io
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import Raw

from ..core.errors import GradekitError
from ..core.files import Files
from ..core.key import NOTHING, CheckKey, Example, HiddenKey, KnownMistake, PublicKey, Raised, ResultsKey, Seen
from ..core.layout import CHECKS, REPEATS, RESULTS, SETTINGS
from ..core.plain import NUMERIC, Opaque, pack, unpack
from ..core.settings import Limits, Results, Settings
from ..grading.answers import question
from ..grading.origin import replay_limits
from ..grading.runner import Runner
from ..grading.verdict import describe_error, same
from ..sandbox import wire
from ..sandbox.base import Sandbox
from ..sandbox.session import Helper, Stopped
from .checks import Check, blaming_checks, first_line
from .code import Script, attributes_of, support_modules
from .provided import answers_behind, provided_code
from .ranges import derive_range
from .source import Source
from .steps import experiment_statements, reference_arrays


class RecordingRunner(Runner):
    """Keeps what the right helpers return, for the self-check to look up."""

    @contextmanager
    def right_helpers(self, names: Collection[str]) -> Iterator[Helper | None]:
        with super().right_helpers(names) as helper:

            def record(name: str, inputs: Raw) -> Seen:
                assert helper
                call = Example(inputs.copy(), (seen := helper(name, inputs)).value)
                if not seen.raised and call not in (calls := self.key.helper_calls.setdefault(name, [])):
                    calls.append(call)
                return seen

            yield helper and record


class KeyMaker:
    def __init__(self, settings: Settings, source: Source, files: Files, checks: list[Check], sandbox: Sandbox) -> None:
        self.settings, self.source, self.files, self.checks = settings, source, files, checks
        self.script = Script(CHECKS, files)
        keys = [self._describe(check) for check in checks]
        results = self._results_key(settings.results) if settings.results else None
        probes = self.script.needed_for(*(key.probe for key in keys), results.settings.replay if results else "")
        needs = [name for key in keys for name in key.needs] + (results.needs if results else [])
        self.public = PublicKey(
            title=settings.title,
            limits=settings.limits,
            provided=provided_code(source, needs, probes),
            probes=self.script.source_of(probes),
            checks=keys,
            results=results,
        )
        self.hidden = HiddenKey(solution=source.solution(), examples={}, replays=[])
        self.runner = RecordingRunner(self.public, self.hidden, sandbox)

    def make(self) -> tuple[PublicKey, HiddenKey]:
        helpers: set[str] = set()
        for check, key in zip(self.checks, self.public.checks, strict=True):
            self._fill(check, key, sorted(helpers - {key.answer}))
            if "." not in key.answer:
                helpers.add(key.answer)
        if self.public.results and self.public.results.settings.replay:
            self._fill_replays(self.public.results)
        return self.public, self.hidden

    def _fill(self, check: Check, key: CheckKey, helpers: list[str]) -> None:
        assert isinstance(check.public, Mapping)
        rng = np.random.default_rng([self.settings.seed, zlib.crc32(check.id.encode())])
        with blaming_checks():
            hidden = {f"hidden input {number + 1}": check.hidden(rng) for number in range(check.hidden_count)}
        key.public = self._examples(check.place, key.needs, key.probe, key.answer, check.public)
        self.hidden.examples[key.id] = self._examples(check.place, key.needs, key.probe, key.answer, hidden)
        for mistake in check.mistakes:
            cells = self.source.edited(check.answer, mistake.edits, mistake.place)
            seen = self._run(mistake.place, cells, key.needs, question(key, key.public))
            for raised in filter(None, (one.raised for one in seen)):
                raised.frames = []  # They hold this machine's paths.
            key.mistakes.append(KnownMistake(mistake.name, mistake.hint, seen))
        self._run(check.place, self.hidden.solution, key.needs, question(key, key.public), stand_ins=helpers)

    def _fill_replays(self, results: ResultsKey) -> None:
        probe, arrays = results.settings.replay, results.settings.arrays
        runs = {f"run {run}": {"run": run} for run in range(1, results.settings.runs + 1)}
        place, limits = f"{CHECKS}, {probe}", replay_limits(self.settings.limits)
        self.hidden.replays = self._examples(place, results.needs, probe, "", runs, limits)
        for example in self.hidden.replays:
            if not (shown := {name: value for name, value in unpack(example.expected).items() if name in arrays}):
                raise GradekitError(f"{place}: return a dict with the start of an array from [results.arrays]")
            results.replays.append(Example(example.inputs, pack(shown)))

    def _line_of(self, raised: Raised) -> str:
        sources = {"probes": self.public.probes} | self.runner.program_of(self.hidden.solution).sources
        lines = [sources[file].split("\n")[number - 1 : number] for file, number in raised.frames if file in sources]
        return "".join([f", in `{line.strip()}`" for found in lines for line in found][-1:])

    def _describe(self, check: Check) -> CheckKey:
        probe = check.probe.__name__ if check.probe else ""
        needs = sorted({check.answer.partition(".")[0], *(self._needs(probe, check.place) if probe else ())})
        return CheckKey(
            check.id, check.title, float(check.points), check.answer, probe, needs,
            check.rtol, check.atol, list(check.may_alter), first_line(check.hidden),
        )  # fmt: skip

    def _needs(self, probe: str, place: str) -> list[str]:
        if probe not in self.script.functions:
            raise GradekitError(
                f"{place}: `{probe}` must be a function defined with `def` at the top level of {CHECKS}"
            )
        needs = attributes_of("student", self.script.needed_for(probe))
        if missing := [name for name in needs if name not in self.source.dependencies.binders]:
            raise GradekitError(
                f"{place}: `{probe}` uses student.{missing[0]}, which the notebook lacks. Mend the name"
            )
        return needs

    def _results_key(self, settings: Results) -> ResultsKey:
        arrays = reference_arrays(self.files[RESULTS], settings)
        repeats = dict(np.load(io.BytesIO(self.files[REPEATS]))) if settings.repeats > 1 else {}
        ranges = {check.id: pack(derive_range(settings, check, arrays, repeats)) for check in settings.checks}
        agreement = self.script.needed_for(settings.agreement)
        if settings.agreement:
            self._needs(settings.agreement, SETTINGS)
        if support_modules([statement.node for statement in agreement], self.files):
            raise GradekitError(
                f"{CHECKS}: `{settings.agreement}` runs in the grader, so it cannot use support modules"
            )
        needs = self._needs(settings.replay, SETTINGS) if settings.replay else []
        used = {name for statement in experiment_statements(self.source) for name in statement.uses}
        return ResultsKey(
            settings, ranges, needs, answers_behind(self.source, used), self.script.source_of(agreement), []
        )

    def _examples(
        self,
        place: str,
        needs: list[str],
        probe: str,
        answer: str,
        cases: Mapping[str, Any],
        limits: Limits | None = None,
    ) -> list[Example]:
        examples = [Example(pack(inputs), NOTHING, label) for label, inputs in cases.items()]
        for example, inputs in zip(examples, cases.values(), strict=True):
            if not isinstance(inputs, Mapping) or not all(map(_is_plain, inputs.values())):
                mend = "Give a dict of numbers, text, arrays, lists and dicts. A probe can make the rest"
                raise GradekitError(f"{place}: {example.label} is not plain. {mend}")
        inputs = [example.inputs for example in examples]
        first, again = (
            self._run(place, self.hidden.solution, needs, wire.Ask(probe, answer, inputs, seed), limits=limits)
            for seed in (0, 1)
        )
        for example, seen, repeated in zip(examples, first, again, strict=True):
            if seen.raised:
                problem = f"raises {describe_error(seen.raised)}{self._line_of(seen.raised)}. Mend that, or the input"
            elif not _is_plain(unpack(seen.value)):
                problem = "returns an object that cannot be compared. Return its parts from a probe"
            elif not same(unpack(seen.value), unpack(repeated.value)):
                problem = "is not deterministic. Pass it a seed among its inputs"
            else:
                example.expected = seen.value
                continue
            raise GradekitError(f"{place}: on {example.label}, the reference {problem}")
        return examples

    def _run(self, place: str, cells: list[str], needs: list[str], asked: wire.Ask, **options: Any) -> list[Seen]:
        try:
            with self.runner.load(self.runner.program_of(cells), needs, **options) as (session, failures):
                for statement, raised in failures.items():
                    names = ", ".join(sorted(statement.binds))
                    raise GradekitError(f"{self.source.name}: defining {names} raises {describe_error(raised)}")
                return session.ask(asked)
        except Stopped as stop:
            raise GradekitError(f"{place}: {stop} Use smaller inputs, or raise [limits] in {SETTINGS}") from None


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple) and not isinstance(value, Opaque):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray):
        return value.dtype.kind in NUMERIC
    return value is None or isinstance(value, str | int | float | np.generic)
