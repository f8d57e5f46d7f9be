"""Runs the public cases of a test that is in the notebook, on the running notebook's own names."""

from collections.abc import Callable

from ..core.observation import Raised
from ..core.outline import Test
from ..grading.cell_diagnosis import explain
from ..questions.cases import judge, step_of
from ..sandbox.probing import Namespace
from ..sandbox.testing import Tester

_tester = Tester()  # A helper that one test defines may be called by the next.


def tried(test: Test, namespace: Namespace, locate: Callable[[Raised], str]) -> str:
    for case in test.cases:
        verdict = judge(case, _tester.run(step_of(case, 0), namespace))
        if verdict.needs_child:
            verdict = judge(case, _tester.run(step_of(case, 0, whole=True), namespace), whole=True)
        if not verdict.outcome.passed:
            return f"✗ {test.id}\n{explain(case, verdict, locate)}"
    if not test.cases:
        return f"? {test.id} has only hidden tests."
    return f"✓ {test.id} passes what can be checked here. Grading may try more."
