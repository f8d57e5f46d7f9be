"""`grade import` of an Otter Assign source."""

import pytest

from kit import as_bytes, check, code, refusal, write
from sources import Imported, failing, markdown, points, question, raw, showing

CONFIG = '""" # BEGIN TEST CONFIG\n{}\n""" # END TEST CONFIG\n'
AREA = "def area(side):\n    result = side * side # SOLUTION\n    print('mine') # IGNORE\n    return result # SOLUTION"
PROMPTED = '# BEGIN SOLUTION NO PROMPT\nname = "Ada"\n# END SOLUTION\n""" # BEGIN PROMPT\nname = "?"\n""" # END PROMPT'
CELLS = [
    raw("# ASSIGNMENT CONFIG\nfiles: [extra.txt]\nseed: {variable: seed, autograder_value: 41, student_value: 7}"),
    code("import numpy as np\nseed = 41"),
    code("## Ignore ##\nfor_me = 1"),
    *question(
        "name: q1\npoints: 3",
        AREA,
        showing("area(2)", "4"),
        showing("area(0) == 0", "True"),
        showing("# HIDDEN\narea(1.5)", "2.25"),
    ),
    *question(
        "name: q2",
        "draw = np.random.default_rng(seed).integers(10**6) # SOLUTION",
        CONFIG.format("points: 2\nfailure_message: Draw one.")
        + "def test_kind(np, draw):\n    assert isinstance(draw, np.integer)\ntest_kind(np, draw)",
        CONFIG.format("points: 1\nhidden: true\nfailure_message: Seed 41.")
        + "def test_draw(env, np):\n    assert env['draw'] == np.random.default_rng(41).integers(10**6)",
    ),
    *question(
        "name: q3\nall_or_nothing: true",
        PROMPTED,
        showing("print(name)", printed="Ada\n"),
        showing("name = 'x'\nlen(name)", "1"),
        showing("len(name)", "3"),
    ),
    *question(
        "name: q4\npoints: [1, 2]",
        "np.random.seed(3) # SEED\nroll = np.random.randint(1000) # SOLUTION",
        showing("roll < 1000", "True"),
        showing("np.int64(roll)", "np.int64(874)"),
    ),
    *question("name: q5\nmanual: true\npoints: 4", markdown("**SOLUTION:** Squares grow.")),
]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Imported(tmp_path_factory.mktemp("lab"), CELLS, {"extra.txt": "given", "tests/q1.py": "kept back"})


def test_points_are_shared_out_as_otter_does(lab):
    report = lab.grade()
    assert points(report) == {"q1": 3, "q2": 3, "q3": 1, "q4": 3}
    assert (check(report, "q5").status, report.max_score) == ("unmarked", 14)
    assert "Files for students: extra.txt\n" in lab.said


def test_students_get_prompts_in_place_of_solutions(lab):
    texts = [cell["source"] for cell in lab.cells("student_template/assignment.ipynb")]
    assert {
        "def area(side):\n    result = ...\n    ...",
        'name = "?"',
        "roll = ...",
        "import numpy as np\nseed = 7",
    } < set(texts)
    assert not any(secret in "".join(texts) for secret in ("2.25", "41", "for_me", "Squares grow", "mine"))
    assert lab.blank().score == 0


def test_each_case_earns_its_share_unless_it_is_all_or_nothing(lab):
    report = lab.grade(area="def area(side):\n    print('debugging')\n    return int(side) ** 2", Ada="name = 'Bob'")
    assert points(report) == {"q1": 2, "q2": 3, "q3": 0, "q4": 3}
    assert check(report, "q1").message == "It fails a hidden test."
    assert "It gives `Bob`." in check(report, "q3").message


def test_no_part_of_a_long_solution_or_of_the_autograders_files_is_handed_out(tmp_path):
    cells = [raw("# ASSIGNMENT CONFIG\nautograder_files: [key.txt]"), markdown("You will not see key.txt.")]
    tests = showing("total != 0", "True"), showing("# HIDDEN\ntotal == int(open('key.txt').read())", "True")
    cells += question("name: q1", "total = sum([1, # SOLUTION\n    4241])", *tests)
    cells += question("name: q2\nmanual: true", "print(total)")
    imported = Imported(tmp_path, cells, {"key.txt": "4242"})
    assert "total = ..." in [cell["source"] for cell in imported.cells("student_template/assignment.ipynb")]
    assert "Files for students: none" in imported.said and "students get it whole" in imported.said
    assert (points(imported.blank()), imported.blank().review) == ({"q1": 0.5}, [])


def test_the_graders_seed_holds_though_an_answer_sets_its_own(lab):
    assert not failing(lab.grade(default_rng="seed = 7\ndraw = np.random.default_rng(seed).integers(10**6)"))


def test_a_hidden_tests_message_is_hidden(lab):
    assert check(lab.grade(default_rng="draw = np.int64(1)"), "q2").message == "It fails a hidden test."


def test_indents_count_and_a_test_function_may_follow_its_imports(tmp_path):
    tests = showing("tip()", printed=" *\n***\n"), "import inspect\ndef test_it(tip):\n    assert inspect.getdoc(tip)"
    imported = Imported(
        tmp_path, question("name: q1", "def tip():\n    'A tip.'\n    print(' *\\n***') # SOLUTION", *tests)
    )
    assert imported.grade(tip="def tip():\n    print('*\\n***')").score == 0


def test_a_failure_has_the_authors_message(lab):
    assert check(lab.grade(default_rng="draw = 0.5"), "q2").message.endswith("\nDraw one.")


def test_a_notebook_that_otter_handed_out_is_graded(lab):
    cells = [code("import otter\ngrader = otter.Notebook('lab.ipynb')"), code("import numpy as np\nseed = 7")]
    answers = [
        "area = lambda side: side**2",
        "draw = np.random.default_rng(seed).integers(1_000_000)",
        "name = 'Ada'",
        "roll = np.random.randint(0, 1000)",
    ]
    for number, text in enumerate(answers, 1):
        cells += [markdown(f"Question (q{number})"), code(text), code(f'grader.check("q{number}")')]
    report = lab.grade([*cells, code("grader.export(pdf=False)")])
    assert (failing(report), report.review, report.notes) == (set(), [], [])


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        (question("name: q1", "x = 1 # SOLUTION")[:-1], "never closed"),
        (question("points: 1", "x = 1 # SOLUTION"), "cell 1, line 1: this question has no name"),
        (question("name: q1", "x = 1 # SOLUTION", showing("x", "2")), "q1: `x gives 2` does not hold. It gives `1`."),
        (question("name: q1\npoints: [1, 2]", "x = 1 # SOLUTION", "assert x"), "2 points for 1 tests"),
    ],
)
def test_a_slip_is_named(tmp_path, cells, says):
    write(tmp_path, {"source.ipynb": as_bytes(cells)})
    assert says in refusal("import", tmp_path / "source.ipynb", tmp_path / "out")
