"""Checks that are more than all or nothing on the reference's one result."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classroom import Classroom, canvas_sheet
from grader import platforms
from grader.core.compare import Tolerance
from grader.core.files import read_folder
from grader.questions.distribution import difference_in_distribution
from kit import code, edit, refusal, run, write
from small import OPENING, VOLUME, WRONG_VOLUME, Small, answer, ipynb

CUBE = answer("def volume(side):", "return side * side * side")


def self_check(bundle, *cells, status):
    write(bundle, {"assignment.ipynb": ipynb(OPENING, *cells)})
    return run("selfcheck.py", command=(sys.executable,), cwd=bundle, status=status).stdout


def live_check(bundle, name, *cells):
    script = "\n".join([OPENING, *cells, f"check({name!r})"])
    return run("-X", "utf8", "-c", script, command=(sys.executable,), cwd=bundle, encoding="utf-8").stdout


# Points

AREA, EDGES = "def area(side):\n    return 6 * side**2", "def edges(side):\n    return 12 * side"


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    cells = [CUBE, answer("def area(side):", "return 6 * side * side"), answer("def edges(side):", "return side * 12")]
    checks = [
        'Check("volume", points=4, public=[{"side": 2.5}])',
        'Check("area", points=1, extra_credit=True, public=[{"side": 2.5}])',
        'Check("edges", points=0, public=[{"side": 2.5}])',
    ]
    return Small(tmp_path_factory.mktemp("box"), cells, checks).built()


def test_extra_credit_adds_to_the_score_and_not_to_the_maximum(box):
    full, plain, nothing = box.grade(VOLUME, AREA, EDGES), box.grade(VOLUME), box.grade(files={"work.ipynb": b"?"})
    assert [(report.score, report.max_score) for report in (full, plain, nothing)] == [(5, 4), (4, 4), (0, 4)]
    assert "(extra credit: 1)" in str(plain)


def test_a_check_worth_nothing_still_gives_its_verdict(box):
    right, wrong = (box.grade(cell).checks[2] for cell in (EDGES, EDGES.replace("12", "8")))
    assert (right.status, wrong.status, right.score) == ("passed", "failed", 0)
    assert "is 20, not 30" in wrong.message


def test_a_class_copes_with_extra_credit_and_a_check_worth_nothing(box, tmp_path):
    room = Classroom(tmp_path, box)
    work = {"ann": (VOLUME, AREA, EDGES), "bob": (VOLUME,), "cy": (WRONG_VOLUME,), "di": (VOLUME,)}
    download = {f"{name}_{number}_9_a.ipynb": ipynb(OPENING, *work[name]) for number, name in enumerate(work, 1)}
    sheet = canvas_sheet(*(f"{name},{number},{name},A," for number, name in enumerate(work, 1)), points="8")
    printed = room.run(download, gradebook=sheet, adjust="2,area,0.5,Nearly\n3,total,5,Resit")
    assert room.uploaded("ID", "Homework (7)") == {"1": "10", "2": "9", "3": "10", "4": "8"}
    assert "above the maximum" in printed
    assert "fails `edges`" in printed
    assert "fails `area`" not in printed
    assert "from 0 to 1," in room.refusal(adjust="2,area,2,Too much")
    rates = (room.out / "index.html").read_text().partition('id="pass-rates"')[2].partition("</section>")[0]
    assert [rate.partition("%")[0] for rate in rates.split("width: ")[1:]] == ["75", "25", "25"]
    assert "5 / 4" in next(room.out.glob("feedback/ann*.html")).read_text()


def test_coursera_is_never_sent_more_than_the_whole(box, tmp_path):
    platforms.coursera(box.grade(VOLUME, AREA), tmp_path)
    assert json.loads((tmp_path / "feedback.json").read_text())["fractionalScore"] == 1


def test_the_self_check_asks_for_no_extra_credit_and_promises_no_further_inputs(box):
    bundle = box.released()
    printed = self_check(bundle, VOLUME, EDGES, status=0)
    assert "hand in" in printed
    assert "further inputs" not in printed + live_check(bundle, "volume", VOLUME)


# Exceptions and partial credit

ROOT = "if x < 0:\n    raise ValueError('negative')\nreturn x ** 0.5"


def root_with(line):
    return f"class Negative(ValueError): pass\ndef root(x):\n    if x < 0:\n        {line}\n    return x ** 0.5"


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    inputs = 'public=[{"x": -4.0}, {"x": 9.0}], hidden=lambda rng: {"x": rng.uniform(-9, 9)}'
    check = f'Check("root", points=1, raises=ValueError, {inputs})'
    return Small(tmp_path_factory.mktemp("roots"), [answer("def root(x):", ROOT)], [check]).built()


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("raise ValueError('in my own words')", ""),
        ("raise Negative", ""),
        ("return None", "On example 1, it should raise ValueError, but raised nothing."),
        ("raise TypeError('no')", "it should raise ValueError, but raised TypeError: no"),
        ("raise (ValueError if x == -4 else KeyError)(x)", "input it should raise ValueError, but raised KeyError\n"),
    ],
)
def test_an_expected_exception(roots, line, says):
    (result,) = roots.grade(root_with(line)).checks
    assert result.score == (not says)
    if says:
        assert says in result.message
    else:
        assert (result.status, result.message) == ("passed", "")


def test_raising_on_every_input_earns_nothing(roots):
    assert "On example 2, it raised ValueError" in roots.message("def root(x):\n    raise ValueError")


def test_a_blank_does_not_count_as_raising_a_runtime_error(tmp_path):
    check = 'Check("refuse", points=1, raises=RuntimeError, public=[{}])'
    homework = Small(tmp_path, [answer("def refuse():", "raise RuntimeError('no')")], [check]).built()
    assert homework.scores("def refuse():\n    raise NotImplementedError") == [0]
    assert homework.scores("def refuse():\n    raise RuntimeError") == [1]


DOUBLE = "def double(n):\n    return 2 * n"


def quadruple_but(wrong_on, instead="return -1"):
    return f"def quadruple(n):\n    if n in {wrong_on!r}:\n        {instead}\n    return double(double(n))"


@pytest.fixture(scope="module")
def doubling(tmp_path_factory):
    cells = [answer("def double(n):", "return n + n"), answer("def quadruple(n):", "return double(n) + double(n)")]
    checks = [
        'Check("double", points=1, public=[{"n": 3}])',
        'Check("quadruple", points=12, partial_credit=True, public=[{"n": 1}, {"n": 2}], hidden_count=4,'
        ' hidden=lambda rng: {"n": next(numbers)})',
    ]
    probes = "numbers = iter(range(7001, 7005))"
    settings = "[limits]\ncpu_seconds = 1"
    return Small(tmp_path_factory.mktemp("doubling"), cells, checks, probes=probes, settings=settings).built()


@given(st.sets(st.sampled_from([1, 2, 7001, 7002, 7003, 7004])), st.booleans())
def test_credit_is_in_proportion_to_the_cases_passed_whatever_the_helper_does(doubling, wrong_on, helper_is_right):
    helper = DOUBLE if helper_is_right else DOUBLE.replace("2 *", "3 *")
    result = doubling.grade(helper, quadruple_but(sorted(wrong_on))).checks[1]
    assert result.score == 12 - 2 * len(wrong_on)
    assert result.status == {0: "passed", 6: "failed"}.get(len(wrong_on), "partial")


@pytest.mark.parametrize("wrong_on", [[1, 7002], [7001, 7002]])
def test_partial_credit_shows_nothing_of_a_hidden_input(doubling, wrong_on):
    report = doubling.grade(DOUBLE, quadruple_but(wrong_on, "raise KeyError(n)"))
    assert "It passes 4 of 6 cases." in report.checks[1].message
    assert "700" not in report.to_json()


def test_a_hang_on_a_hidden_input_keeps_the_public_cases_and_goes_to_review(doubling):
    report = doubling.grade(DOUBLE, quadruple_but([1, 7003], "while n > 1: pass\n        return -1"))
    assert report.checks[1].score == 2
    assert "No hidden input counts" in report.checks[1].message
    assert "may deserve more credit" in report.review[0]


# A judge

JUDGE = '''
def is_a_best_arm(result, expected, values):
    """It is the index of a greatest value."""
    return result >= 0 and values[result] == values[expected]
'''
ARM = answer("def best(values):", "return int(np.argmax(values))")
ARM_INPUTS = 'public=[{"values": [1, 5, 5]}], hidden=lambda rng: {"values": rng.integers(7000, 7003, 9).tolist()}'
LAST_BEST = "def best(values):\n    return len(values) - 1 - np.argmax(values[::-1])"


def best_with(expression):
    return f"def best(values):\n    return {expression}"


@pytest.fixture(scope="module")
def arms(tmp_path_factory):
    mistake = 'Mistake("worst", {"argmax": "argmin"}, "Greatest, not least.")'
    rewrite = '{"np.argmax(values)": "len(values) - 1 - np.argmax(values[::-1])"}'
    check = f'Check("best", points=1, judge=is_a_best_arm, {ARM_INPUTS}, mistakes=[{mistake}], rewrites=[{rewrite}])'
    return Small(tmp_path_factory.mktemp("arms"), [ARM], [check], probes=JUDGE).built()


def test_a_judge_accepts_any_right_answer(arms):
    assert arms.scores(LAST_BEST) == [1]
    assert arms.scores(best_with("np.random.choice(np.flatnonzero(np.equal(values, max(values))))")) == [1]


def test_a_judge_rejects_in_its_own_words(arms):
    said = "On example 1, its result does not meet this: It is the index of a greatest value."
    assert arms.message(best_with("0")) == f"{said}\nHint: Greatest, not least."
    assert "on a hidden input its result does not meet this" in arms.message(best_with("2"))


def test_a_judge_that_raises_sends_the_work_to_review_and_shows_no_hidden_value(arms):
    report = arms.grade(best_with("1 if len(values) == 3 else str(values)"))
    assert report.score == 0
    assert report.review == ["`best` gives a result on which the judge itself fails."]
    assert "700" not in report.to_json()


def test_a_judge_is_not_given_a_result_that_it_would_take_too_long_over(tmp_path):
    judge = "def has_none_negative(result, expected, n):\n    return all(np.all(x >= 0) for x in result['rows'])"
    check = 'Check("some", points=1, judge=has_none_negative, public=[{"n": 3}])'
    homework = Small(tmp_path, [answer("def some(n):", "return {'rows': [n]}")], [check], probes=judge).built()
    for rows, score in (("range(9)", 1), ("range(1_000_001)", 0), ("np.zeros((1_000_001, 0))", 0)):
        assert homework.scores(f"def some(n):\n    return {{'rows': {rows}}}") == [score]


def test_the_bundle_has_no_judge_and_the_self_check_says_what_it_could_not_judge(arms):
    bundle = arms.released()
    assert not any(b"is_a_best_arm" in content for content in read_folder(bundle).values())
    assert "Not judged here: best." in self_check(bundle, best_with("0"), status=0)
    assert "ZeroDivisionError" in self_check(bundle, best_with("1 / 0"), status=1)
    assert live_check(bundle, "best", LAST_BEST).startswith("? best")
    assert live_check(bundle, "best", best_with("1")).startswith("✓ best")


# A distribution

EXPLORE = "if np.random.random() < epsilon:\n    return np.random.randint(arms)\nreturn 0"


def choose_with(expression):
    return f"import random\ndef choose(arms, epsilon):\n    return {expression}"


OTHER_ORDER = choose_with("[random.randrange(arms), 0][np.random.default_rng().random() >= epsilon]")


@pytest.fixture(scope="module")
def bandit(tmp_path_factory):
    check = (
        'Check("choose", points=1, draws=1000, public=[{"arms": 2, "epsilon": 0.8}], hidden_count=2,'
        ' hidden=lambda rng: {"arms": rng.integers(5, 9), "epsilon": rng.uniform(0.5, 0.7)},'
        ' mistakes=[Mistake("backwards", {"<": ">"}, "Explore with chance epsilon.")])'
    )
    return Small(tmp_path_factory.mktemp("bandit"), [answer("def choose(arms, epsilon):", EXPLORE)], [check]).built()


@pytest.mark.parametrize(
    ("cell", "says"),
    [
        (OTHER_ORDER, ""),
        (choose_with("np.array([random.randrange(arms) * (random.random() < epsilon)])"), ""),
        (choose_with("0"), "result is at least 1 in 0% of 1,000 draws, not in about"),
        (choose_with("None"), "result is None in 100% of 1,000 draws, not in about 0%"),
        (choose_with("[0, 1]"), "does not have the shape"),
        (choose_with("random.randrange(arms) * (random.random() > epsilon)"), "Hint: Explore with chance epsilon."),
        (choose_with("int(random.random() < epsilon / 2)"), "on a hidden input result holds a wrong distribution."),
    ],
)
def test_a_random_answer_is_judged_by_its_distribution(bandit, cell, says):
    (result,) = bandit.grade(cell).checks
    assert result.score == (not says)
    if says:
        assert says in result.message
    else:
        assert (result.status, result.message) == ("passed", "")


def test_the_self_check_tests_the_distribution_too(bandit):
    bundle = bandit.released()
    assert "1 / 1" in self_check(bundle, OTHER_ORDER, status=0)
    assert "1,000 draws" in live_check(bundle, "choose", choose_with("1"))


def test_a_shuffle_in_place_is_judged_entry_by_entry(tmp_path):
    check = 'Check("mix", points=1, draws=500, public=[{"cards": ["a", "b", "c"]}])'
    homework = Small(tmp_path, [answer("def mix(cards):", "np.random.shuffle(cards)")], [check]).built()
    assert homework.scores("import random\ndef mix(cards):\n    random.shuffle(cards)") == [1]
    leaves_the_first = "def mix(cards):\n    cards[1:] = np.random.permutation(cards[1:]).tolist()"
    assert "cards[0] is 'a' in 100% of 500 draws" in homework.message(leaves_the_first)


def rejections(right, other, trials, rate, draws):
    """The share of pairs of samples that the test tells apart."""
    rng = np.random.default_rng(0)
    samples = ([[{"result": x} for x in draw(rng, draws).tolist()] for draw in (right, other)] for _ in range(trials))
    return np.mean([bool(difference_in_distribution(*pair, Tolerance(1e-6, 1e-7), rate)) for pair in samples])


SAMPLERS = {
    "normal": (lambda rng, n: rng.normal(size=n), 0.03),
    "two long-tailed entries": (lambda rng, n: rng.standard_cauchy((n, 2)), 0.03),
    "a die": (lambda rng, n: rng.integers(6, size=n), 0.001),
    "labels": (lambda rng, n: rng.choice(list("abcdefgh"), n), 0.001),
}


@pytest.mark.parametrize(("sampler", "least"), SAMPLERS.values(), ids=SAMPLERS)
def test_right_draws_are_rejected_at_no_more_than_the_stated_rate(sampler, least):
    assert least <= rejections(sampler, sampler, trials=1500, rate=0.05, draws=100) <= 0.05


def test_a_coin_that_is_off_by_twice_the_stated_gap_is_always_caught():
    fair, bent = (lambda rng, n: rng.random(n) < 0.5), (lambda rng, n: rng.random(n) < 0.67)
    assert rejections(fair, bent, trials=30, rate=1e-6, draws=2000) == 1


def test_rounding_does_not_part_values_that_tie():
    tenths, sums = (lambda rng, n: np.full(n, 0.3)), (lambda rng, n: np.full(n, 0.1 + 0.2))
    assert rejections(tenths, sums, trials=1, rate=0.05, draws=100) == 0


# The author's tools


@pytest.mark.parametrize("name", ["box", "doubling", "arms"])
def test_the_audit_passes_good_checks(name, request):
    assert "judge them all rightly" in run("audit", "--assignment", request.getfixturevalue(name).root).stdout


def test_the_audit_finds_what_no_input_or_draw_shows(roots, bandit):
    for homework, survivors in ((roots, ["if x <= 0:"]), (bandit, ["if np.random.random() <= epsilon:"])):
        lines = run("audit", "--assignment", homework.root, status=1).stdout.splitlines()
        found = [line.partition(": ")[2] for line in lines if line.startswith("SURVIVOR")]
        assert set(survivors) <= set(found)
        assert not any("drop" in label for label in found)
        assert not any("is right but fails" in line for line in lines)


def judge_that(body, above=""):
    return f"{above}\ndef fair(result, expected, side):\n    return {body}"


SLIPS = {
    "negative points": ("points=-1", "", "0 or more"),
    "nothing to be out of": ("points=1, extra_credit=True", "", "out of 0"),
    "an exception that never comes": ("points=1, raises=ValueError", "", "never raises ValueError"),
    "a library's exception": ("points=1, raises=np.linalg.LinAlgError", "", "a built-in exception"),
    "a nameless judge": ("points=1, judge=lambda *_: True", "", "with `def`"),
    "a judge against the solution": ("points=1, judge=fair", judge_that("result < 0"), "rejects the reference's own"),
    "a judge that gives words": ("points=1, judge=fair", judge_that("'wrong'"), "True or False, not str"),
    "a judge that reads a file": (
        "points=1, judge=fair",
        judge_that("result > LEAST", "LEAST = np.loadtxt('data/least.txt')"),
        "cannot be loaded in the grader",
    ),
    "a judge in a probe": (
        "points=1, judge=fair, probe=cubed",
        judge_that("True", "def cubed(student, side):\n    return fair(student.volume(side), 0, side)"),
        "students can read probes",
    ),
    "too few draws": ("points=1, draws=20", "", "Ask for more"),
    "draws of many shapes": (
        "points=1, draws=200, probe=some",
        "def some(student, side):\n    return [student.volume(side)] * np.random.randint(2, 5)",
        "one shape",
    ),
}


@pytest.mark.parametrize(("arguments", "probes", "says"), SLIPS.values(), ids=SLIPS)
def test_the_build_refuses_a_check_that_cannot_work(tmp_path, arguments, probes, says):
    check = f'Check("volume", public=[{{"side": 2.5}}], {arguments})'
    assert says in Small(tmp_path, [CUBE], [check], probes=probes, files={"data/least.txt": "1"}).refusal()


# The release


def lesson_with(folder, *cells):
    return Small(folder, [CUBE, *cells], ['Check("volume", points=1, public=[{"side": 2.5}])']).built()


def meant_to_fail(source):
    return code(source) | {"metadata": {"tags": ["raises-exception"]}}


def test_a_lesson_with_a_cell_that_raises_is_not_released(tmp_path):
    words = "release", "--assignment", lesson_with(tmp_path, "volume(2)\nvolume()").root, "--out", tmp_path / "out"
    assert "cell 3, line 2: TypeError" in refusal(*words)
    assert not (tmp_path / "out").exists()
    run(*words, "--skip-run")


def test_a_tagged_cell_may_fail_and_ends_there(tmp_path):
    cells = meant_to_fail("before = 1\nvolume()\nafter = 2"), "assert before and 'after' not in dir()"
    assert (lesson_with(tmp_path, *cells).released() / "assignment.ipynb").exists()


def test_the_cells_after_the_experiment_run_too_and_may_use_its_names(starter, tmp_path):
    lesson, out = starter / "reference/notebook.py", tmp_path / "out"
    edit(lesson, 'tags=["experiment"]\n', 'tags=["experiment"]\nfinished = True\n')
    edit(lesson, "pack_results()", "assert finished")
    run("build", "--assignment", starter)
    run("release", "--assignment", starter, "--out", out)
    edit(lesson, "assert finished", "assert not finished")
    run("build", "--assignment", starter)
    assert "AssertionError" in refusal("release", "--assignment", starter, "--out", out)
