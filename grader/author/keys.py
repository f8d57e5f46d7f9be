"""Makes the answer key, by running the reference through the same probes that will run the students."""

import io
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from msgspec import Raw

from ..core.assignment import setting_error
from ..core.errors import GradekitError
from ..core.files import Files
from ..core.key import NOTHING, CheckKey, Example, HiddenKey, KnownMistake, PublicKey, ResultsKey, Seen
from ..core.layout import CHECKS, REPEATS, RESULTS, SETTINGS
from ..core.plain import Opaque, pack, unpack
from ..core.settings import Limits, Results, Settings
from ..grading.replay import replay_limits
from ..grading.runner import Runner
from ..grading.verdict import describe_error, same
from ..sandbox import wire
from ..sandbox.base import Sandbox
from ..sandbox.session import Helper, Stopped
from .checks import Check, blaming_checks, first_line
from .code import Script, attributes_of, support_modules
from .provided import answers_behind, provided_code
from .ranges import derive_range, settings_problem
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
        for index, (check, key) in enumerate(zip(self.checks, self.public.checks, strict=True)):
            assert isinstance(check.public, Mapping)
            rng = np.random.default_rng([self.settings.seed, zlib.crc32(check.id.encode())])
            with blaming_checks():
                hidden = {f"hidden input {number + 1}": check.hidden(rng) for number in range(check.hidden_count)}
            key.public = self._examples(check.place, key.needs, key.probe, key.answer, check.public)
            self.hidden.examples[key.id] = self._examples(check.place, key.needs, key.probe, key.answer, hidden)
            question = wire.Ask(key.probe, key.answer, [example.inputs for example in key.public])
            for mistake in check.mistakes:
                cells = self.source.edited(check.answer, mistake.edits, mistake.place)
                seen = self._run(mistake.place, cells, key.needs, question)
                for one in filter(None, (one.raised for one in seen)):
                    one.frames = []
                key.mistakes.append(KnownMistake(mistake.name, mistake.hint, seen))
            earlier = {other.answer for other in self.checks[:index] if "." not in other.answer} - {key.answer}
            self._run(check.place, self.hidden.solution, key.needs, question, stand_ins=sorted(earlier))
        if (results := self.public.results) and (probe := results.settings.replay):
            runs = {f"run {run}": {"run": run} for run in range(1, results.settings.runs + 1)}
            place = f"{CHECKS}, {probe}"
            self.hidden.replays = self._examples(
                place, results.needs, probe, "", runs, replay_limits(self.settings.limits)
            )
            for example in self.hidden.replays:
                shown = {
                    name: value for name, value in unpack(example.expected).items() if name in results.settings.arrays
                }
                if not shown:
                    raise GradekitError(f"{place}: return a dict with the start of an array from [results.arrays]")
                results.replays.append(Example(example.inputs, pack(shown)))
        return self.public, self.hidden

    def _describe(self, check: Check) -> CheckKey:
        taken = [other.id for other in self.checks] + [c.id for c in getattr(self.settings.results, "checks", [])]
        if taken.count(check.id) > 1 or check.id in ("student", "score", "total", "late"):
            raise GradekitError(f"{check.place}: the id {check.id!r} is taken. Choose another, and name the answer=")
        if check.answer not in self.source.answers:
            raise GradekitError(
                f"{check.place}: the notebook has no `{check.answer}` with a graded region. "
                f"Mark one, or set answer= to one of: {', '.join(self.source.answers)}"
            )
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
                line = " ".join(self.runner.program_of(self.hidden.solution).locate(seen.raised).split(": ", 1)[1:])
                problem = (
                    f"raises {describe_error(seen.raised)}{line and f', in `{line}`'}. Mend the input or the solution"
                )
            elif not _is_plain(unpack(seen.value)):
                problem = "returns an object that cannot be compared. Return its parts from a probe"
            elif not same(unpack(seen.value), unpack(repeated.value)):
                problem = "is not deterministic. Pass it a seed among its inputs"
            else:
                example.expected = seen.value
                continue
            raise GradekitError(f"{place}: on {example.label}, the reference {problem}")
        return examples

    def _run(self, place: str, cells: list[str], needs: list[str], question: wire.Ask, **options: Any) -> list[Seen]:
        try:
            with self.runner.load(self.runner.program_of(cells), needs, **options) as (session, failures):
                for statement, raised in failures.items():
                    names = ", ".join(sorted(statement.binds))
                    raise GradekitError(f"{self.source.name}: defining {names} raises {describe_error(raised)}")
                return session.ask(question)
        except Stopped as stop:
            raise GradekitError(f"{place}: {stop} Use smaller inputs, or raise [limits] in {SETTINGS}") from None


def check_results_settings(settings: Results, text: str) -> None:
    for index, check in enumerate(settings.checks):
        if problem := settings_problem(settings, check):
            raise setting_error(text, f"results.checks[{index}].{problem[0]}", problem[1])


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict | list | tuple) and not isinstance(value, Opaque):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufc"
    return value is None or isinstance(value, str | int | float | np.generic)
