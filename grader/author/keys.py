"""Makes the answer key, by running the reference through the same probes that will run the students."""

import io
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..core.compare import same
from ..core.errors import GradekitError
from ..core.files import Files
from ..core.key import CheckKey, Example, HiddenKey, HiddenResults, KnownMistake, PublicKey, ResultsKey, Watch
from ..core.layout import CHECKS, REPEATS, RESULTS, SETTINGS
from ..core.observation import Observation, Raised
from ..core.settings import Results, Settings
from ..core.target import Target
from ..core.values import pack, unpack_for_judging
from ..grading.words import describe_error
from ..questions.call import is_a
from ..questions.replay import REPLAY
from ..sandbox.wire import Call
from .checks import Check, blaming_checks, first_line
from .code import Script, attributes_of, support_modules
from .inputs import opaque_in, what_is_lost, with_python_scalars
from .judging import judge_key, refuse_untestable_draws, refuse_unused_exceptions
from .progress import with_progress
from .ranges import derive_ranges
from .source import Source
from .steps import reference_arrays
from .survey import Need, Recording, Sandboxes, Survey, noticeable
from .tolerance import default_atol

UNSEEN_RUNS = (1000, 100_000)
SEED_OF_STORED_DRAWS = 2  # Not a student's seed: the test of distribution needs independent samples.


class Trial:
    """One check's or replay's examples, and the means of running the reference on them."""

    def __init__(self, survey: Survey, place: str, need: Need, probe: str, owner: str, examples: list[Example]) -> None:
        self.survey, self.place, self.need, self.examples = survey, place, need, examples
        self.call = Call(probe, owner, [], survey.generous_seconds)
        self.public_count = len(examples)

    def recording(self, *, public_only: bool = False, **changes: Any) -> Recording:
        inputs = [example.inputs for example in self.examples]
        public, hidden = inputs[: self.public_count], [] if public_only else inputs[self.public_count :]
        call = replace(self.call, **changes)
        further = replace(call, inputs=hidden) if hidden else None
        return Recording(f"{id(self)}", self.need, replace(call, inputs=public), further)

    def observe(self, **changes: Any) -> list[Observation]:
        return self.survey.record(self.place, self.recording(**changes))

    def choose_watch(self) -> None:
        """A solution that returns nothing is judged on the arguments that it changes, or else on what it prints."""
        observations = [one for one in self.observe() if not one.raised]
        if observations and all(one.value == pack({"result": None}) for one in observations):
            if any(one.altered for one in observations):
                self.call.watch = Watch.ARGUMENTS
            elif any(map(_has_printed, self.observe(watch=Watch.PRINTS))):
                self.call.watch = Watch.PRINTS

    def fill(self, exceptions: Sequence[str] = (), *, may_vary: bool = False) -> float:
        """Give each example the reference's result. Return the seconds that the slowest took."""
        observations = self.observe()
        again = observations if may_vary else self.survey.record(self.place, self.recording(seed=1), elsewhere=True)
        for example, seen, repeated in zip(self.examples, observations, again, strict=True):
            if expected := [name for name in exceptions if seen.raised and is_a(seen.raised, name)]:
                example.raises = expected[0]
                continue
            if seen.raised:
                problem = f"raises {describe_error(seen.raised)}{self._line_of(seen.raised)}. Mend that, or the input"
            elif kind := opaque_in(unpack_for_judging(seen.value)):
                problem = f"returns an object of type {kind}, which cannot be compared. Return its parts from a probe"
            elif not same(unpack_for_judging(seen.value), unpack_for_judging(repeated.value)):
                problem = (
                    "is not deterministic. Sort what it takes from a set or, if it is random, give draws= or judge="
                )
            else:
                example.expected = seen.value
                continue
            raise GradekitError(f"{self.place}: on {example.label}, the reference {problem}")
        return noticeable(max(one.seconds for one in observations))

    def default_atol(self) -> tuple[float, dict[Any, Any]]:
        values = [unpack_for_judging(example.expected) for example in self.examples if not example.raises]
        if not values or self.call.draws:
            return default_atol(values, values) if values else (0.0, {})
        try:
            rounded_up = self.observe(rounds_up=True, seconds=max(self.survey.generous_seconds / 10, 1))
        except GradekitError:  # An iteration may never settle that way.
            return default_atol(values, values)
        returned = (one for example, one in zip(self.examples, rounded_up, strict=True) if not example.raises)
        return default_atol(values, [unpack_for_judging(one.value) for one in returned])

    def _line_of(self, raised: Raised) -> str:
        cells = self.survey.source.notebook.by_filename
        sources = {"probes": self.survey.probes} | {name: cell.source for name, cell in cells.items()}
        lines = [sources[f.file].split("\n")[f.line - 1 : f.line] for f in raised.frames if f.file in sources]
        quoted = [line.strip() for found in lines for line in found]
        return f", in `{quoted[-1]}`" if quoted else ""


class KeyMaker:
    """Surveys the notebook when it is made. `make` needs the experiment's results among the files too."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        files: Files,
        checks: list[Check],
        sandboxes: Sandboxes,
        *,
        strict: bool,
    ) -> None:
        self.settings, self.source, self.files, self.checks, self.strict = settings, source, files, checks, strict
        self.script = Script(CHECKS, files)
        replay = settings.results.replay if settings.results else ""
        self.probes = self.script.needed_for(*map(_probe_name, checks), replay)
        self.survey = Survey(settings, source, files, self.script.source_of(self.probes), sandboxes)
        self.trials = [self._trial(check) for check in checks]
        self.replay = self._replay_trial(settings.results) if settings.results and replay else None
        trials = [*self.trials, self.replay] if self.replay else self.trials
        self.survey.explore([trial.need for trial in trials])
        # A solution that only prints would seem to need nothing.
        watches = (Watch.RESULT, Watch.PRINTS)
        recordings = [trial.recording(watch=watch) for trial in self.trials for watch in watches]
        for number, recording in enumerate(recordings):
            recording.id = str(number)
        if self.replay:
            recordings.append(self.replay.recording(public_only=True))
        self.survey.settle_needs(recordings)

    def make(self, say: Callable[[str], None]) -> tuple[PublicKey, HiddenKey]:
        public = PublicKey(
            title=self.settings.title,
            limits=self.settings.limits,
            lesson=self.survey.lesson(self.probes),
            probes=self.survey.probes,
            checks=[],
            timings=self.survey.timings(),
        )
        hidden = HiddenKey(solution=[cell.text for cell in self.source.code], examples={})
        pairs = list(zip(self.checks, self.trials, strict=True))
        for check, trial in with_progress(pairs, "Recording the solution", "check"):
            public.timings.calls[check.id] = self._fill(check, trial)
            if check.judge:
                hidden.judges[check.id] = judge_key(check, trial.examples, self.script, self.probes, self.files)
            public.checks.append(self._check_key(check, trial))
            hidden.examples[check.id] = trial.examples[trial.public_count :]
        if self.settings.results:
            public.results, hidden.results = self._results_keys(self.settings.results)
            if self.replay:
                public.timings.calls[REPLAY] = self._fill_replays(self.replay, public.results, hidden.results)
                if not hidden.results.unseen:
                    say(f"{self.replay.place} has no further run to give, so results count only beside right answers.")
        return public, hidden

    def _fill(self, check: Check, trial: Trial) -> float:
        trial.choose_watch()
        if check.draws:
            trial.call.draws, trial.call.seed = check.draws, SEED_OF_STORED_DRAWS
        seconds = trial.fill(check.exception_names, may_vary=bool(check.judge or check.draws))
        refuse_unused_exceptions(check, trial.examples)
        if check.draws:
            refuse_untestable_draws(check, trial.examples)
        return seconds

    def _trial(self, check: Check) -> Trial:
        assert isinstance(check.public, Mapping)
        rng = np.random.default_rng([self.settings.seed, zlib.crc32(check.id.encode())])
        with blaming_checks():
            drawn = [check.hidden(rng) for _ in range(check.hidden_count)] if check.hidden else []
        hidden = {f"hidden input {number}": inputs for number, inputs in enumerate(drawn, 1)}
        answer, probe = Target.parse(check.answer), _probe_name(check)
        names = sorted({answer.owner, *(self._needs(probe, check.place) if probe else ())})
        defined = self.source.notebook.definitions(answer)[-1]
        calls = [index + 1 for index in self.source.notebook.check_calls.get(check.id, []) if index > defined]
        examples = [self._example(check.place, *case) for case in (*check.public.items(), *hidden.items())]
        trial = Trial(
            self.survey, check.place, Need(names, self.survey.position_of(names, calls)), probe, answer.owner, examples
        )
        trial.public_count = len(check.public)
        signature = self.source.function_of(check.answer).args
        placed, named = (
            [part.arg for part in parts] for parts in (signature.posonlyargs + signature.args, signature.kwonlyargs)
        )
        trial.call.parameters = [*placed, "*", *named]
        return trial

    def _example(self, place: str, label: str, inputs: Any) -> Example:
        if not isinstance(inputs, Mapping):
            raise GradekitError(f"{place}: {label} must be a dict that maps argument names to values")
        inputs = with_python_scalars(dict(inputs))
        if self.strict and (kind := what_is_lost(inputs)):
            mend = "Give its parts, and have a probe put it together"
            raise GradekitError(
                f"{place}: {label} is not plain: its {kind} would not reach the answer as it is. {mend}"
            )
        return Example(pack(inputs), label=label)

    def _needs(self, probe: str, place: str) -> list[str]:
        if probe not in self.script.functions:
            raise GradekitError(
                f"{place}: `{probe}` must be a function defined with `def` at the top level of {CHECKS}"
            )
        needs = attributes_of("student", self.script.needed_for(probe))
        notebook = self.source.notebook
        missing = [name for name in needs if name not in notebook.dependencies.binders]
        if missing and not any(statement.may_bind_anything for statement in notebook.statements):
            raise GradekitError(
                f"{place}: `{probe}` uses student.{missing[0]}, which the notebook lacks. Mend the name"
            )
        return needs

    def _check_key(self, check: Check, trial: Trial) -> CheckKey:
        return CheckKey(
            id=check.id,
            title=check.title,
            points=float(check.points),
            answer=check.answer,
            probe=trial.call.probe,
            needs=trial.need.names,
            parameters=trial.call.parameters,
            position=trial.need.position,
            rtol=check.rtol,
            atol=pack(trial.default_atol() if check.atol is None else (float(check.atol), {})),
            atol_is_authors=check.atol is not None,
            may_alter=list(check.may_alter),
            hidden_inputs=first_line(check.hidden),
            watch=trial.call.watch,
            public=trial.examples[: trial.public_count],
            mistakes=[self._known_mistake(check, trial, index) for index in range(len(check.mistakes))],
            has_hidden_inputs=check.hidden is not None,
            extra_credit=bool(check.extra_credit),
            partial_credit=bool(check.partial_credit),
            has_judge=bool(check.judge),
            draws=check.draws,
            false_rejections=float(check.false_rejections),
        )

    def _known_mistake(self, check: Check, trial: Trial, index: int) -> KnownMistake:
        mistake = check.mistakes[index]
        cells = self.source.edited(check.answer, mistake.edits, mistake.place)
        observations = self.survey.record(mistake.place, trial.recording(public_only=True), cells)
        # Frames hold this machine's paths.
        kept = [
            Observation(o.value, o.raised and Raised(o.raised.kind, o.raised.text), o.altered) for o in observations
        ]
        return KnownMistake(mistake.name, mistake.hint, kept)

    def _replay_trial(self, settings: Results) -> Trial:
        names = self._needs(settings.replay, SETTINGS)
        starts = [self.survey.index[statement] for statement in self.source.experiment[:1]]
        examples = [Example(pack({"run": run}), label=f"run {run}") for run in range(1, settings.runs + 1)]
        need = Need(names, self.survey.position_of(names, starts))
        trial = Trial(self.survey, f"{CHECKS}, {settings.replay}", need, settings.replay, "", examples)
        trial.public_count = 1
        return trial

    def _results_keys(self, settings: Results) -> tuple[ResultsKey, HiddenResults]:
        arrays = reference_arrays(self.files[RESULTS], settings)
        repeats = dict(np.load(io.BytesIO(self.files[REPEATS]))) if settings.repeats > 1 else {}
        ranges = {
            check.id: {name: pack(bounds) for name, bounds in derive_ranges(settings, check, arrays, repeats).items()}
            for check in settings.checks
        }
        agreement = self.script.needed_for(settings.agreement)
        if settings.agreement:
            self._needs(settings.agreement, SETTINGS)
        if support_modules([statement.node for statement in agreement], self.files):
            raise GradekitError(
                f"{CHECKS}: `{settings.agreement}` runs in the grader, so it cannot use support modules"
            )
        used = (name for statement in self.source.experiment for name in statement.uses)
        bound = {name for statement in self.source.notebook.dependencies.needed_for(used) for name in statement.binds}
        public = ResultsKey(
            settings=replace(
                settings, checks=[replace(c, margin=None, between=None, also={}) for c in settings.checks]
            ),
            needs=self.replay.need.names if self.replay else [],
            answers=[answer for answer in self.source.answers if Target.parse(answer).owner in bound],
            position=self.replay.need.position if self.replay else 0,
            agreement=self.script.source_of(agreement),
        )
        return public, HiddenResults(ranges, exact=[check.id for check in settings.checks if check.margin])

    def _fill_replays(self, trial: Trial, public: ResultsKey, hidden: HiddenResults) -> float:
        seconds = trial.fill()
        hidden.replays = trial.examples
        figures = [unpack_for_judging(example.expected) for example in trial.examples]
        if not (names := [name for name in public.settings.arrays if all(name in run for run in figures)]):
            raise GradekitError(f"{trial.place}: return a dict with the start of an array from [results.arrays]")
        public.starts = {name: [list(np.shape(run[name])) for run in figures] for name in names}
        run = int(np.random.default_rng([self.settings.seed, zlib.crc32(REPLAY.encode())]).integers(*UNSEEN_RUNS))
        unseen = Example(pack({"run": run}), label="a further run")
        try:
            seconds = max(seconds, Trial(self.survey, trial.place, trial.need, trial.call.probe, "", [unseen]).fill())
        except GradekitError:  # Such as a replay that looks its run up in a list.
            return seconds
        tolerance = public.settings.replay_tolerance
        if not any(same(known, unpack_for_judging(unseen.expected), 0, tolerance) for known in figures):
            hidden.unseen = unseen
        return seconds


def _has_printed(observation: Observation) -> bool:
    return not observation.raised and any(unpack_for_judging(observation.value).values())


def _probe_name(check: Check) -> str:
    return check.probe.__name__ if check.probe else ""
