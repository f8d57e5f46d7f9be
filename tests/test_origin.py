"""The bundle gives no result away, and results count only beside code that could not have learned them by heart."""

import json
import sys

import numpy as np
import pytest

from grader.core.files import read_folder, unzipped, zipped
from kit import code, npy, run, write
from small import Small, a_check, answer

WALK = """def walk(seed, steps):
    positions = [10.0 * np.random.default_rng(seed).random()]
    for _ in range(steps):
        positions.append(step(positions[-1]))
    return np.array(positions)"""
EXPERIMENT = "runs = [walk(seed, 30) for seed in (1, 2, 3)]\nnp.save('results/paths.npy', runs)\n"
EXPERIMENT += "np.save('results/ends.npy', [run[-1] for run in runs])"
RESULTS = """[results]
runs = 3
replay = "replay"
[results.arrays]
paths = { file = "paths.npy", shape = ["runs", 31] }
ends = { file = "ends.npy", shape = ["runs"] }
[[results.checks]]
id = "roughly"
title = "The walk stays in bounds"
points = 1
array = "paths"
between = [0, 77.125]
[[results.checks]]
id = "exactly"
title = "Each walk is right"
points = 3
array = "paths"
judge = "each run"
margin = 0.001
also = { ends = 0.001 }"""
RIGHT_STEP = "def step(x):\n    return 0.5 + x * 0.96875"


def walks(folder, replay="student.walk(run, 3)"):
    scheme = "Why?\n=== BEGIN MARK SCHEME ===\nTwo marks for a fixed point.\n=== END MARK SCHEME ===\nSay briefly."
    cells = [
        answer("def step(x):", "return 0.96875 * x + 0.5"),
        {"cell_type": "markdown", "metadata": {}, "source": scheme},
        f"{WALK}\n### BEGIN MARK SCHEME\n# A mark for the loop.\n### END MARK SCHEME",
        code(EXPERIMENT) | {"metadata": {"tags": ["experiment"]}},
    ]
    probes = f"def replay(student, run):\n    return {{'paths': {replay}}}"
    checks = [a_check("step", "{'x': 1.0}", "{'x': rng.normal()}")]
    return Small(folder, cells, checks, probes=probes, settings=RESULTS).built()


@pytest.fixture(scope="module")
def homework(tmp_path_factory):
    return walks(tmp_path_factory.mktemp("walks"))


def right_results(homework):
    return {"results.zip": (homework.root / "reference/results.zip").read_bytes()}


def paths_of(homework):
    return np.load(homework.root / "reference/results.zip")["paths"]


def echo_of(paths, otherwise):
    table = {float(a): float(b) for path in paths for a, b in zip(path, path[1:], strict=False)}
    return f"def step(x):\n    return {table}.get(x, {otherwise})"


def test_right_results_beside_right_code(homework):
    report = homework.grade(
        RIGHT_STEP, "check('step')", WALK, EXPERIMENT, "def step(x):\n    return 0", files=right_results(homework)
    )
    assert (report.score, report.review) == (5, [])


def test_results_may_come_from_the_notebook_at_its_end(homework):
    assert homework.scores(
        "def step(x):\n    return 0", WALK, EXPERIMENT, RIGHT_STEP, files=right_results(homework)
    ) == [1, 1, 3]


def test_a_further_array_is_held_to_the_references(homework):
    files = unzipped(right_results(homework)["results.zip"]) | {"ends.npy": npy(paths_of(homework)[:, -1] + [0, 1, 0])}
    report = homework.grade(RIGHT_STEP, files={"results.zip": zipped(files)})
    assert [check.score for check in report.checks] == [1, 1, 2]
    assert report.checks[2].message.endswith("outside its range, above it.")


def test_code_that_echoes_the_results_earns_nothing(homework):
    report = homework.grade(echo_of(paths_of(homework), "0"), files=right_results(homework))
    assert report.score == 0
    assert "in nobody's results" in report.checks[2].message
    assert report.review


def test_nearly_right_code_that_echoes_the_results_loses_the_exact_marks_and_goes_to_review(homework):
    report = homework.grade(echo_of(paths_of(homework), "0.97 * x + 0.5"), files=right_results(homework))
    assert [check.score for check in report.checks] == [0, 1, 0]
    assert report.review


def test_with_no_further_run_only_right_answers_vouch_for_results(tmp_path):
    homework = walks(tmp_path, replay="student.walk([1, 2, 3][run - 1], 3)")
    assert homework.scores(RIGHT_STEP, files=right_results(homework)) == [1, 1, 3]
    assert homework.scores(echo_of(paths_of(homework), "0.97 * x + 0.5"), files=right_results(homework)) == [0, 0, 0]


def test_the_bundle_holds_no_result_no_range_and_no_mark_scheme(homework):
    bundle = homework.released()
    everything = b"".join(read_folder(bundle).values())
    secrets = [*paths_of(homework)[:, 1:].ravel(), 77.125]
    for secret in (figure + shift for figure in secrets for shift in (0, 0.001, -0.001)):
        assert not any(np.array(secret, order).tobytes() in everything for order in ("<f8", ">f8"))
    assert not any(text in everything for text in (b"fixed point", b"mark for the loop", b"MARK SCHEME"))
    assert json.loads((bundle / "assignment.ipynb").read_text())["cells"][3]["source"] == ["Why?\n", "Say briefly."]
    write(bundle, right_results(homework))
    run("selfcheck.py", homework.root / "reference/solution.ipynb", command=(sys.executable,), cwd=bundle)


def test_an_unclosed_mark_scheme_is_refused(tmp_path):
    cells = [answer("def f(x):", "return x"), {"cell_type": "markdown", "metadata": {}, "source": "BEGIN MARK SCHEME"}]
    assert (
        "cell 3, line 1: an unclosed mark" in Small(tmp_path, cells, [a_check("f", "{'x': 1}", "{'x': 2}")]).refusal()
    )
