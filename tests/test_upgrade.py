"""What the released version stored still opens. It made the files in stored/ itself, at commit d78c02a."""

import sys
from pathlib import Path

import numpy as np
import pytest

from grader.core.files import unzipped
from kit import (
    NO_DISCOUNT,
    NO_MASK,
    SHORT,
    as_bytes,
    cells,
    code,
    edit,
    grade,
    index_of,
    lost,
    notebook,
    refusal,
    results,
    run,
    scores,
    snapshot,
    table,
    write,
)

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def old(tmp_path):
    return write(tmp_path / "old", unzipped((STORED / "assignment-1.zip").read_bytes()))


def test_it_grades_with_no_step_by_hand_and_is_left_as_it_was(old, tmp_path):
    before, solution = snapshot(old), old / "reference/solution.ipynb"
    assert "Total: 105 / 105" in run(solution, old / "reference/results.zip", "--assignment", old).stdout
    # Its own keys held these keys as text, and took 0 for 1e-19.
    assert grade(notebook(("step * 1e-19", "0"), base=solution), assignment=old).score == 80
    write(tmp_path, {"in/ann.ipynb": solution.read_bytes()})
    run("class", tmp_path / "in", "--out", tmp_path / "out", "--assignment", old)
    assert scores(tmp_path / "out") == {"ann": 85}
    run("release", "--out", tmp_path / "bundle", "--assignment", old)
    assert (
        "85 / 105" in run("selfcheck.py", solution, command=(sys.executable,), cwd=tmp_path / "bundle", status=1).stdout
    )
    assert snapshot(old) == before


def test_an_edit_still_asks_for_a_build_which_stores_the_new_format(old):
    edit(old / "reference/checks.py", "Point(1, 2)", "(1, 2)")
    assert "checks.py changed" in refusal(old / "reference/solution.ipynb", "--assignment", old)
    assert "Running" not in run("build", "--assignment", old).stdout
    assert '"format": 2' in (old / "reference/build.json").read_text()


@pytest.fixture
def old_class(tmp_path):
    """Two downloads were graded into it, and the second dropped the first's one student."""
    return write(tmp_path, unzipped((STORED / "class-1.zip").read_bytes()))


def test_a_class_opens_whole(old_class):
    out = old_class / "out"
    before = scores(out) | {"earlyeve_10": 80}
    assert "another assignment" in refusal("class", "--out", out, cwd=old_class)
    for words in (["--assignment", "line"], [], ["download"]):
        run("class", "--out", "out", *words, cwd=old_class)
        assert (
            scores(out)
            == before
            == {"doejane_11": 80, "müllerjo_12": 40, "poeed_14": 0, "roeal_13": 55, "earlyeve_10": 80}
        )
        assert {student for student, row in table(out).items() if row["review"]} == {"poeed_14", "earlyeve_10"}
        assert [line.rpartition(",")[2] for line in (out / "gradebook.csv").read_text().split("\n")[2:7]] == [
            "8",
            "8",
            "4",
            "5.5",
            "0",
        ]
        assert "Neat work" in (out / "feedback/doejane_11.html").read_text()


def test_an_old_adjustment_lapses_when_new_work_comes(old_class):
    write(old_class, {"new/roeal_13_9_hw.ipynb": (old_class / "line/reference/solution.ipynb").read_bytes()})
    run("class", "new", "--out", "out", "--assignment", "line", cwd=old_class)
    row = table(old_class / "out")["roeal_13"]
    assert (row["score"], 'gradient = 25 "Half right"' in row["review"]) == ("80", True)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    """The shipped assignment's blank, solution and results, as released."""
    return write(tmp_path_factory.mktemp("lesson"), unzipped((STORED / "lesson-1.zip").read_bytes()))


@pytest.mark.parametrize(
    ("edits", "score", "failed"),
    [
        ([], 100, set()),
        ([NO_MASK], 50, {"get_gradient"}),
        ([NO_DISCOUNT], 90, {"agent_step"}),
        ([("delta = reward - ", "delta = = reward - ")], 55, {"agent_end"}),
        ([("randint(2)", "randint(1)")], 100, set()),
    ],
)
def test_a_notebook_from_the_released_bundle_keeps_its_grade(lesson, edits, score, failed):
    report = grade(notebook(*edits, base=lesson / "solution.ipynb"), (lesson / "results.zip").read_bytes())
    assert (report.score, lost(report)) == (score, failed)
    assert bool(report.review) == (score < 60)


def test_the_released_blank_earns_nothing(lesson):
    report = grade((lesson / "assignment.ipynb").read_bytes())
    assert (report.score, report.review) == (0, [])


def test_the_released_notebook_runs_in_todays_bundle(lesson, bundle):
    sources = [cell["source"] for cell in cells(SHORT, base=lesson / "solution.ipynb") if cell["cell_type"] == "code"]
    said = run("-c", "\n".join(sources), command=[sys.executable], cwd=bundle, env={"MPLBACKEND": "Agg"}).stdout
    assert (said.count("✓"), "Wrote results.zip" in said) == (7, True)


# What marks a notebook of the classic edition: it defines its own helpers, with their faults, and tests by assertion.
CLASSIC_CELLS = {
    "from selfcheck import": """
import numpy as np
%matplotlib inline
from agent import BaseAgent
from optimizer import BaseOptimizer
from rl_glue import RLGlue
from randomwalk_environment import RandomWalkEnvironment

def my_matmul(left, right):
    if len(left) == 1 and np.count_nonzero(left) == 1:
        return right[left[0] != 0]
    return left @ right
""",
    'check("agent_init")': """
probe = TDAgent()
probe.agent_init({"num_states": 5, "num_hidden_layer": 1, "num_hidden_units": 2, "discount_factor": 1, "seed": 0,
                  "step_size": 0.1, "beta_m": 0.9, "beta_v": 0.99, "epsilon": 1e-4})
assert np.allclose(probe.weights[0]["W"], np.load("asserts/agent_init_weights_1.npz")["W0"])
""",
    "save_results(": """
def run_experiment(environment, agent):
    for seed in range(1, 21):
        glue = RLGlue(environment, agent)
        glue.rl_init({**AGENT_SETTINGS, "seed": seed}, {**WALK_SETTINGS, "seed": seed})
        for episode in range(1000):
            glue.rl_episode(0)

run_experiment(RandomWalkEnvironment, TDAgent)
""",
}
CLASSIC_LINES = [
    ("randint(2)", "choice([0, 1])"),
    ("np.array([[1.0]])", "1"),
    ("apply_formula(adam_formula, ", "weights[i][k], self.m[i][k], self.v[i][k] = adam_formula("),
    (
        "return value_of_each_state(lambda s: get_value(s, self.weights), self.num_states)",
        "out = np.empty(500)\n        for n in range(500):\n"
        "            out[n] = get_value(one_hot(n + 1, 500), self.weights)\n        return out",
    ),
]


@pytest.mark.parametrize(("edits", "score"), [([], 100), ([NO_DISCOUNT], 90), ([NO_MASK], 50)])
def test_a_notebook_and_results_of_the_classic_shape_keep_their_grade(lesson, edits, score):
    found = cells(*CLASSIC_LINES, *edits, base=lesson / "solution.ipynb")[1:]
    for sign, source in CLASSIC_CELLS.items():
        found[index_of(found, sign)] = code(source)
    work = as_bytes([cell for cell in found if not cell["source"].startswith(("check(", "pack_results", "plot_"))])
    # Its state distribution was sampled, which moves an RMSVE this far.
    sampled = results(lambda values, rmsve: (values, rmsve + 6.1e-5 * np.cos(np.arange(101))))
    assert grade(work, sampled).score == score
