"""Grades one submission after another."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.key import HiddenKey, PublicKey
from ..core.layout import BESIDE
from ..core.report import Report
from ..questions.call import call_questions
from ..questions.replay import Replay
from ..sandbox.base import Sandbox
from .cell_diagnosis import CellDiagnosis
from .cell_marking import CellMarking
from .cell_runner import CellRunner
from .credit import unearned
from .diagnosis import Diagnosis
from .lacking import refuse_if_lacking
from .marking import Marking
from .remarks import FOR_ANOTHER_ASSIGNMENT, is_for_another_assignment, notes_on
from .results import ResultsMarker
from .runner import Runner, Setting
from .stage import Stage
from .submission import Submission, shown


class Examination(NamedTuple):
    """A report, with the runs that it rests on."""

    report: Report
    marking: Marking | None
    cell_marking: CellMarking | None


class Grader:
    """Without the hidden key, it gives the verdict of the self-check."""

    def __init__(
        self, key: PublicKey, hidden: HiddenKey | None, sandbox: Sandbox, data: Path, offered: Sequence[str] = ()
    ) -> None:
        """`offered` has the libraries that the bundle asks for, and that this machine may lack."""
        self.key, self.hidden, self.offered = key, hidden, offered
        self.setting = Setting(key, hidden, sandbox)
        self.questions = call_questions(key, hidden)
        self.results = self.stage = None
        if key.results:
            self.results = ResultsMarker(key.results, hidden.results if hidden else None, data)
        if key.outline:
            # In a bundle, the files are in their places already.
            folder = data.parent / BESIDE if hidden else data.parent
            files = {name: (folder / name).read_bytes() for name in key.outline.files if (folder / name).is_file()}
            self.stage = Stage(key, key.outline, hidden.outline if hidden else None, sandbox, files)
        sandbox.require(key.lesson.imports)

    def grade(self, submission: Submission, *, results_count_alone: bool = True) -> Report:
        return self.examine(submission, results_count_alone=results_count_alone).report

    def examine(self, submission: Submission, *, results_count_alone: bool) -> Examination:
        """Of several notebooks, the best counts, and stays chosen in `submission`."""
        tried = [self._examine_chosen(submission, results_count_alone)]
        for rival in submission.rivals[1:]:
            submission.choose(rival)
            tried.append(self._examine_chosen(submission, results_count_alone))
        best = max(tried, key=lambda examination: examination.report.score)
        if len(tried) > 1:
            submission.choose(winner := submission.rivals[tried.index(best)])
            names = ", ".join(map(shown, submission.rivals))
            note = f"Several notebooks hold answers ({names}). The best, {shown(winner)}, was graded."
            best.report.notes.insert(0, note)
            best.report.review.insert(0, note)
        return best

    def _examine_chosen(self, submission: Submission, results_count_alone: bool) -> Examination:
        confined = self.setting.sandbox.confined
        report = Report(assignment=self.key.title, score=0.0, max_score=0.0, checks=[], confined=confined)
        report.notes += submission.notes
        report.review += submission.review
        if not confined:
            report.notes.append("Graded unconfined: the notebook's code had the run of this machine.")
        scored = self.results.score(submission) if self.results else None
        marking = cell_marking = None
        if submission.notebook and (self.questions or self.results):
            marking = Marking(Runner(self.setting, submission.notebook, submission.modules), self.questions)
            marking.mark(also=self._unseen_replay() if scored and scored.earns else None)
            self._report_answers(marking, report)
        if self.stage and submission.notebook:
            runner = CellRunner(self.stage, submission.notebook, submission.modules)
            failed = [q for q in self.questions if marking and not marking.outcomes[q.id].passed]
            cell_marking = CellMarking(runner, {question.answer.short_name: question.id for question in failed})
            diagnosis = CellDiagnosis(cell_marking)
            if self.offered:  # Finding the errors behind each test takes time.
                for test in self.stage.outline.tests:
                    refuse_if_lacking(diagnosis.errors(test), self.offered)
            diagnosis.report_to(report)
        if not submission.notebook:
            problem = submission.notebook_problem
            report.checks += [unearned(check, problem) for check in self.key.questions]
            if problem:
                report.review.append(problem)
        if self.results and scored:
            report.checks += self.results.traced(scored, submission, marking, report, results_count_alone)
        if marking:
            report.notes += notes_on(marking.runner)
        report.add_up()
        return Examination(report, marking, cell_marking)

    def _unseen_replay(self) -> Replay | None:
        """For a right notebook this is the only replay that is needed, and it can share a child with the checks."""
        if self.key.results and self.hidden and self.hidden.results and self.hidden.results.unseen:
            return Replay(self.key, self.key.results, self.hidden.results, claimed={})
        return None

    def _report_answers(self, marking: Marking, report: Report) -> None:
        if is_for_another_assignment(marking):
            report.review.append(FOR_ANOTHER_ASSIGNMENT)
        for question in self.questions:
            diagnosis = Diagnosis(marking, question)
            refuse_if_lacking(diagnosis.errors(), self.offered)
            report.checks.append(diagnosis.result())
            report.review += [doubt for doubt in diagnosis.doubts() if doubt not in report.review]
