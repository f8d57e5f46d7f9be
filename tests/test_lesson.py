"""The shipped assignment against the classic edition's published figures."""

import io
import json
import os
import sys

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from grader.core.assignment import Assignment
from grader.core.files import unzipped
from grader.core.values import unpack
from kit import (
    BLANK,
    NO_MASK,
    RESULTS,
    ROOT,
    SHORT,
    SOLUTION,
    as_bytes,
    cells,
    check,
    code,
    grade,
    in_get_value,
    index_of,
    lost,
    notebook,
    run,
)

# From the published results.zip of ChanchalKumarMaji/Reinforcement-Learning-Specialization (MIT), by seed.
PUBLISHED_START_VALUES = [
    *(0.138077289, 0.111082536, 0.00160466, -0.182401276, -0.0406721, -0.118274074, -0.081805732),
    *(0.124655558, -0.357006672, -0.025683239, -0.213203366, -0.137377362, -0.199115041, 0.034387566),
    *(0.05376407, 0.145652689, 0.063975043, 0.114669255, 0.194085654, -0.063806484),
]


def arrays(content):
    files = unzipped(content)
    return np.load(io.BytesIO(files["V_td_agent.npy"])), np.load(io.BytesIO(files["RMSVE_td_agent.npz"]))["rmsve"]


def execute(content, folder):
    book = nbformat.reads(content.decode(), as_version=4)
    NotebookClient(book, timeout=600, kernel_name="python3").execute(cwd=folder)
    return json.dumps([cell.get("outputs") for cell in book.cells], ensure_ascii=False)


@pytest.mark.parametrize(
    ("name", "key", "row", "expected"),
    [
        ("get_gradient_grads", "b0", 0, [0.76103773, 0.12167502]),
        ("get_gradient_grads", "W1", np.s_[:, 0], [0.69198983, 0.82403662]),
        ("update_weights_updated_weights", "W0", 0, [1.17899492, 0.53656321]),
        ("update_weights_updated_weights", "b1", 0, [0.88467086]),
        ("agent_init_weights_1", "W0", 0, [1.11568467, 0.25308164]),
        ("agent_init_weights_1", "b1", 0, [0.44386323]),
        ("agent_step_updated_weights", "W0", 2, [1.23397791, -0.48152743]),
        ("agent_step_updated_weights", "b0", 0, [0.29798822, 0.96254535]),
        ("agent_step_updated_weights", "b1", 0, [0.58530057]),
        ("agent_end_updated_weights", "W0", 3, [0.75062903, -0.13736817]),
        ("agent_end_updated_weights", "W1", np.s_[:, 0], [0.68861703, 0.15986364]),
        ("agent_end_updated_weights", "b1", 0, [0.586074]),
    ],
)
def test_worked_fixtures(name, key, row, expected):
    assert np.load(ROOT / f"asserts/{name}.npz")[key][row] == pytest.approx(expected, abs=1e-7)


def test_the_checks_start_from_the_worked_examples():
    worked = {check.id: unpack(check.public[0].expected) for check in Assignment(ROOT).keys()[0].checks}
    assert worked["get_value"]["result"].item() == pytest.approx(-0.21915705, abs=1e-7)
    assert worked["agent_start"]["calls"] == [{"last_state": 250, "last_action": 1, "returned": 1}]
    assert worked["agent_step"]["calls"][0]["returned"] == 1
    assert worked["agent_step"]["weights"][1]["b"].item() == pytest.approx(0.58530057, abs=1e-7)
    assert worked["agent_end"]["weights"][1]["b"].item() == pytest.approx(0.586074, abs=1e-7)


def test_exact_solution():
    assert np.load(ROOT / "data/true_V.npy")[0] == pytest.approx(-0.85226857, abs=1e-8)
    assert np.load(ROOT / "data/state_distribution.npy").sum() == pytest.approx(0.958864, abs=1e-6)


def test_published_results():
    values, rmsve = arrays(RESULTS.read_bytes())
    assert values[:, 249] == pytest.approx(PUBLISHED_START_VALUES, abs=1e-9)
    curve = [0.42356, 0.41338, 0.38110, 0.34189, 0.25943, 0.19987]
    assert rmsve.mean(axis=0)[[0, 1, 10, 25, 50, 100]] == pytest.approx(curve, abs=1e-4)


def test_the_long_runs():
    means = np.load(ROOT / "reference/private/long_runs.npz")
    (network,), (tiles,) = means["network_rmsve"], means["tiles_rmsve"]
    assert [network[-50:].mean(), tiles[-50:].mean()] == pytest.approx([0.139, 0.107], abs=6e-4)
    assert tiles[[0, 1, 10, 100]] == pytest.approx([0.38918, 0.263, 0.098, 0.117], abs=6e-4)
    assert means["groups_rmsve"][0, 10] < network[10] / 2  # What the lesson's second question says.


def test_the_committed_files_are_the_builds():
    assert run("build", "--check").stdout == "Up to date.\n"


def test_the_audit_passes():
    summary = run("audit").stdout.splitlines()[-1]
    assert int(summary.split()[1]) >= 25


def test_the_student_notebook_is_valid_and_clean():
    book = nbformat.read(BLANK, as_version=4)
    nbformat.validate(book)
    assert sum(cell.source.count("raise NotImplementedError") for cell in book.cells) == 7
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in book.cells)


def test_the_solution_runs_in_a_kernel_and_makes_the_reference_results(bundle):
    outputs = execute(SOLUTION.read_bytes(), bundle)
    assert (outputs.count("✓"), outputs.count("✗"), outputs.count("image/png")) == (7, 0, 2)
    assert not any(remark in outputs for remark in ("numba", "plain Adam", "slowly"))
    made = (bundle / "results.zip").read_bytes()
    assert arrays(made)[0] == pytest.approx(arrays(RESULTS.read_bytes())[0], abs=1e-10)


def test_the_solution_runs_where_it_lies():
    assert execute(notebook(SHORT), ROOT / "reference").count("✓") == 7
    assert not (ROOT / "reference/results").exists()


@pytest.mark.parametrize(
    "style",
    [
        ("my_matmul(s.T, grads[0]", "np.dot(s.T, grads[0]"),
        (
            "    return grads",
            '    grads[0]["W"] *= 2\n    grads[0]["W"][:] = grads[0]["W"].copy() / 2\n    return grads',
        ),
        ('my_matmul(s, weights[0]["W"]) + weights[0]["b"]\n', 'weights[0]["W"][[s.argmax()]] + weights[0]["b"]\n'),
    ],
)
def test_the_speedups_give_other_styles_the_same_results(style, bundle):
    execute(notebook(SHORT, style), bundle)
    assert arrays((bundle / "results.zip").read_bytes())[1] == pytest.approx(
        arrays(RESULTS.read_bytes())[1][:2, :3], abs=1e-8
    )


def test_a_wrong_agent_is_told_at_once_and_its_own_results_replay(bundle):
    outputs = execute(notebook(NO_MASK), bundle)
    assert "ReLU mask is missing" in outputs
    assert "It calls `get_gradient`, which does not pass yet" in outputs
    report = grade(notebook(NO_MASK), (bundle / "results.zip").read_bytes())
    assert (check(report, "results_curve").score, check(report, "results_runs").score) == (10, 0)
    assert report.review == ["The results lie in range, though the notebook's code differs from a right answer."]
    assert grade(notebook(), (bundle / "results.zip").read_bytes()).score == 60


def test_an_error_in_the_experiment_shows_the_students_line_and_leaves_no_results(bundle):
    with pytest.raises(CellExecutionError, match="only_in_the_experiment"):
        execute(notebook(in_get_value("assert s.size != 500  # only_in_the_experiment")), bundle)
    assert not (bundle / "results").exists()


def after_the_answers(bundle, script, *edits, first=""):
    """What the script prints, in a Python that has run the lesson up to its experiment."""
    found = cells(*edits)
    sources = [cell["source"] for cell in found[: index_of(found, "save_results(")] if cell["cell_type"] == "code"]
    lesson = [source for source in sources if not source.startswith("check(")]
    environment = os.environ | {"JOBLIB_MULTIPROCESSING": "0", "OMP_NUM_THREADS": "1"}
    return run("-c", "\n".join([first, *lesson, script]), command=[sys.executable], cwd=bundle, env=environment).stdout


# Some 1,400 steps, so that rows coast, come to rest and are woken. train() alone takes no shortcut of numba's.
AGAINST_PLAIN_NUMPY = """
import experiment, speedups
setup = RandomWalkEnvironment, TDAgent, WALK_SETTINGS, AGENT_SETTINGS | {"num_hidden_units": 20}
fast = run_experiment(*setup, num_runs=1, num_episodes=60, eval_freq=60)["values"][0]
def apply_formula(formula, w, m, v, g, settings):
    w[:], m[:], v[:] = formula(w, m, v, np.asarray(g), settings)
print(abs(fast - experiment.train(*setup, 60, 60, 1)[0]).max())
"""
NEW_WEIGHT = "return w + step_size"
DECAY = (NEW_WEIGHT, "return 0.999 * w + step_size")


@pytest.mark.parametrize(
    ("edits", "first", "remark"),
    [
        ([], "", ""),
        ([("        self.t += 1", "        self.t += 1\n        self.beta_m = 0.5 + self.t % 5 / 10")], "", ""),
        ([DECAY], "", "adam_formula is not plain Adam"),
        ([(NEW_WEIGHT, "return np.minimum(w, 0.4) + step_size")], "", "adam_formula is not plain Adam"),
        ([(NEW_WEIGHT, "return same(w) + step_size")], "same = lambda w: w", "numba could not compile adam_formula"),
        ([DECAY], "import sys; sys.modules.update(numba=None, joblib=None)", "numba cannot be imported"),
    ],
    ids=["Adam", "a changing beta", "weight decay", "clipping", "no compile", "no numba"],
)
def test_the_experiment_gives_what_the_formula_gives_and_says_when_it_is_slow(bundle, edits, first, remark):
    *remarks, difference = after_the_answers(bundle, AGAINST_PLAIN_NUMPY, *edits, first=first).splitlines()
    assert float(difference) < 1e-13
    if remark:
        assert remark in "\n".join(remarks)
    else:
        assert not remarks


def test_a_changed_constant_is_compiled_anew(bundle):
    script = (
        f"KEPT = 1.0\n{AGAINST_PLAIN_NUMPY}\nKEPT = 0.99\nfrom speedups import apply_formula\n{AGAINST_PLAIN_NUMPY}"
    )
    said = after_the_answers(bundle, script, (NEW_WEIGHT, "return KEPT * w + step_size"))
    assert float(said.splitlines()[-1]) < 1e-13


def test_the_students_sgd_trains_as_the_lesson_says(bundle):
    found = cells()
    race = found[index_of(found, "with_optimizer(")]["source"]
    first = "runs = dict(values=np.zeros((2, 500)), rmsve=np.zeros((2, 101)), num_episodes=1000, eval_freq=10)"
    last = "print([rival['rmsve'].mean(axis=0).tolist() for rival in rivals.values()])"
    _, short, long = np.array(json.loads(after_the_answers(bundle, f"{first}\n{race}\n{last}")))
    adam = arrays(RESULTS.read_bytes())[1][:2].mean(axis=0)
    assert short[-1] > 0.95 * short[0]
    assert adam[-1] < long[-1] < 0.8 * long[0]
    assert abs(np.diff(long)).mean() > 2 * abs(np.diff(adam)).mean()


TRY_THE_EXAMPLES = """
for name, number in (("agent_step", 1), ("agent_step", 2), ("agent_end", 2), ("agent_init", 1)):
    inputs, expected = example(name, number)
    getattr(TDAgent, name)(**inputs)
    assert np.allclose(inputs["self"].weights[0]["W"], expected["weights"][0]["W"])
assert example("agent_step")[0]["steps"] == [(10.0, 1)]
inputs, expected = example("get_gradient", 2)
assert np.allclose(get_gradient(**inputs)[0]["b"], expected["result"][0]["b"])
"""


def test_an_examples_inputs_can_be_passed_to_the_answer(bundle):
    after_the_answers(bundle, TRY_THE_EXAMPLES)
    found = cells()
    found.insert(index_of(found, 'check("agent_end")'), code(TRY_THE_EXAMPLES))
    report = grade(as_bytes(found))
    assert (report.score, [note for note in report.notes if "ot run" not in note]) == (60, [])


def test_an_example_is_given_before_its_method_works(bundle):
    broken = ("delta = reward + ", "delta = unwritten + ")
    assert after_the_answers(bundle, "print(*example('agent_step', 2)[0])", broken) == "self reward state\n"


@pytest.mark.parametrize("edit", ["pass", "sizes = self.layer_size"])
def test_a_student_who_takes_layer_size_as_provided_is_told_to_create_it(edit):
    report = grade(notebook(("self.layer_size = [self.num_states, self.num_hidden_units, 1]", edit)))
    assert lost(report) == {"agent_init"}
    assert "self.layer_size is not provided. Create it" in check(report, "agent_init").message


def test_each_answer_has_a_cell_between_its_instructions_and_its_check():
    found = cells(base=BLANK)
    for place in (place for place, cell in enumerate(found) if "START CODE HERE ###" in cell["source"]):
        assert found[place]["source"].count("START CODE HERE") == 1
        assert "Your turn" in found[place - 1]["source"]
        assert found[place + 1]["source"].startswith("check(")


def test_the_agents_provided_cell_is_not_the_students_to_lose():
    found = cells()
    del found[index_of(found, "class TDAgent(BaseAgent)")]
    assert grade(as_bytes(found), RESULTS.read_bytes()).score == 100
