"""Results earn marks run by run, and only when they are the notebook's own."""

import io
import zipfile

import numpy as np
import pytest

import grader
from grader.core.files import zipped
from kit import (
    BLANK,
    NO_DISCOUNT,
    NO_MASK,
    RESULTS,
    SGD_SUBTRACTS,
    check,
    grade,
    grade_files,
    notebook,
    npy,
    result_files,
    results,
    write,
)


def marks(report):
    return check(report, "results_curve").score, check(report, "results_runs").score


def renamed(pattern):
    return {pattern.format(name): content for name, content in result_files().items()}


def with_runs(runs, change):
    def edit(values, rmsve):
        rmsve[runs] = change(rmsve[runs])
        return values, rmsve

    return results(edit)


CLEAN = {
    "from a Mac": zipped(
        renamed("results/{}") | renamed("__MACOSX/results/._{}") | {".DS_Store": b"", "notes.pdf": b"%PDF"}
    ),
    "from Windows": zipped(renamed("results\\{}") | {"results\\Thumbs.db": b""}),
    "in lower case": zipped({name.lower(): content for name, content in result_files().items()}),
    "zipped twice": zipped({"results.zip": results()}),
    "single precision, by column": results(lambda v, r: (np.asfortranarray(v, "f4"), r.astype(">f8"))),
    "with a sampled state distribution": results(lambda v, r: (v, r + 6.1e-5)),
    "with extra runs": results(lambda v, r: (np.vstack([v, v]), np.vstack([r, r]))),
}


@pytest.mark.parametrize("content", CLEAN.values(), ids=CLEAN)
def test_a_zip_as_people_make_it_scores_like_a_clean_one(content):
    assert grade(notebook(), content).score == 100


def test_files_are_known_by_their_content_in_any_order(tmp_path):
    assert grade_files({"a": results(), "b.txt": notebook()}).score == 100
    assert (
        grade_files(
            {
                "both.zip": zipped(
                    {"x/hw.ipynb": notebook(), "x/blank.ipynb": BLANK.read_bytes(), "x/results.zip": results()}
                )
            }
        ).score
        == 100
    )
    write(tmp_path, renamed("results/{}") | {"hw.ipynb": notebook()})
    assert grader.grade(tmp_path / "results", tmp_path / "hw.ipynb").score == 100


def test_two_answered_notebooks_go_to_review():
    report = grade_files({"both.zip": zipped({"a.ipynb": notebook(), "b.ipynb": notebook(NO_MASK)})})
    assert "Several notebooks" in report.review[0]


def header_only(shape):
    np.lib.format.write_array_header_1_0(out := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape})
    return zipped(result_files() | {"V_td_agent.npy": out.getvalue()})


FLAWED = {
    "five runs": (results(lambda v, r: (v[:5], r[:5])), (0, 7.5), "5 runs, not 20"),
    "two runs off": (with_runs([4, 9], lambda r: r + 0.002), (10, 27), "Run 5"),
    "one run diverged": (with_runs([6], lambda r: r * np.inf), (0, 28.5), "finite"),
    "runs in another order": (results(lambda v, r: (v[::-1], r[::-1])), (10, 0), "outside its range"),
    "no learning": (results(lambda v, r: (v, r[:, :1] + 0 * r)), (0, 0), "over the runs, rmsve"),
    "values from elsewhere": (results(lambda v, r: (v * 0.5, r)), (10, 0), "learned values"),
    "too few episodes": (results(lambda v, r: (v, r[:, :11])), (0, 0), "(20, 11), not (20, 101)"),
    "another eval_freq": (results(eval_freq=5), (0, 0), "it is 5, not 10"),
    "no key": (zipped(result_files() | {"RMSVE_td_agent.npz": zipped({"x.npy": npy(1)})}), (0, 0), "no such key"),
    "no files": (zipped({"plot.png": b""}), (0, 0), "holds no V_td_agent.npy"),
    "pickled": (results(lambda v, r: (v.astype(object), r)), (0, 0), "pickled"),
    "a huge header": (header_only((10**12, 500)), (0, 0), "less data"),
    "cut short": (results()[:999], (0, 0), "not a whole zip"),
    "empty": (b"", (0, 0), "not a zip"),
}


@pytest.mark.parametrize(("content", "expected", "says"), FLAWED.values(), ids=FLAWED)
def test_flawed_results(content, expected, says):
    report = grade(None, content)
    assert marks(report) == expected
    assert says in str(report.checks[-2:])


def test_results_alone_say_that_their_origin_is_unchecked():
    assert "origin was not checked" in grade(None, results()).notes[0]


@pytest.mark.parametrize("mistake", [NO_MASK, ("delta = reward - ", "delta = 1.5 * reward - ")])
def test_right_results_beside_a_wrong_agent_score_0_and_go_to_review(mistake):
    report = grade(notebook(mistake), RESULTS.read_bytes())
    assert marks(report) == (0, 0)
    assert "come from the notebook" in check(report, "results_runs").message
    assert report.review


@pytest.mark.parametrize("mistake", [NO_DISCOUNT, SGD_SUBTRACTS])
def test_a_mistake_that_leaves_the_experiment_alone_keeps_its_results(mistake):
    report = grade(notebook(mistake), RESULTS.read_bytes())
    assert (report.score, report.review) == (90, [])


def test_one_bad_run_beside_a_right_notebook_costs_that_run():
    assert marks(grade(notebook(), with_runs([6], lambda r: r + 0.01))) == (10, 28.5)


def test_a_run_that_is_in_range_but_not_the_agents_is_noticed():
    assert marks(grade(notebook(), with_runs([12], lambda r: r + 4e-4))) == (0, 0)


def test_a_zip_whose_header_lies_about_its_size_is_not_inflated():
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("V_td_agent.npy", bytes(20_000_000))
        archive.getinfo("V_td_agent.npy").file_size = 10
    assert "damaged inside its zip" in check(grade(None, out.getvalue()), "results_runs").message
