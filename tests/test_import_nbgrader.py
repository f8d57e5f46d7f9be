"""`grade import` of an nbgrader source, and what is then done with the assignment."""

import sys

import nbformat
import pytest
from nbclient import NotebookClient

from kit import as_bytes, check, code, edit, refusal, run, scores, table, write
from sources import Imported, answer, failing, graded, hidden, markdown, points, tested

DOUBLE = "def double(x):\n    ### BEGIN SOLUTION\n    return x + x + 0 * len('secret')\n    ### END SOLUTION"
TOTAL = "### BEGIN SOLUTION\ntotal = sum(double(price) for price in prices)\n### END SOLUTION"
CELLS = [
    markdown("# Prices\n![A shop](shop.png)"),
    code("import numpy as np\nfrom tax import RATE\nprices = np.loadtxt('lists/prices.txt')"),
    markdown("Write `double`."),
    answer("a1", DOUBLE),
    tested("doubles", "assert double(2) == 4, 'Try two.'" + hidden("assert double(4321) == 8642"), 2),
    markdown("Add up the doubled prices."),
    answer("a2", TOTAL),
    tested("adds", "assert np.isclose(total, 12.0)", 3),
    markdown("Why?"),
    markdown(
        "Because of sums.\n=== BEGIN MARK SCHEME ===\nBe kind.\n=== END MARK SCHEME ===",
        grade_id="why",
        grade=True,
        solution=True,
        points=4,
    ),
    graded("import matplotlib.pyplot as plt\nplt.plot(prices)", "plot", grade=True, solution=True, points=1),
    markdown("Think of another use.", grade_id="task", task=True, points=2),
]
FILES = {
    "shop.png": "picture",
    "tax.py": "RATE = 0.2",
    "lists/prices.txt": "1 2 3",
    "marks.csv": "ann,3",
    "key.ipynb": "{}",
}
WRONG = "def double(x):\n    return 3 * x"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Imported(tmp_path_factory.mktemp("shop"), CELLS, FILES)


def from_nbgrader(double=DOUBLE, total=TOTAL):
    """As nbgrader hands it out, and a student fills it in."""
    cells = [dict(cell) for cell in CELLS]
    cells[3]["source"], cells[6]["source"], cells[9]["source"] = double, total, "My own words."
    cells[4]["source"] = "assert double(2) == 4, 'Try two.'"
    return cells


def test_it_says_what_it_found_and_keeps_the_source(shop):
    rows = [line.split() for line in shop.said.splitlines() if line.startswith("  ")]
    assert rows == [
        ["doubles", "tests", "2"], ["adds", "tests", "3"],
        ["why", "by", "hand", "4"], ["plot", "by", "hand", "1"], ["task", "by", "hand", "2"],
    ]  # fmt: skip
    assert "Files for students: lists/prices.txt, shop.png, tax.py\nLibraries: matplotlib" in shop.said
    assert "Left behind, since nothing names them: marks.csv." in shop.said
    assert (shop.root / "reference/notebook.ipynb").read_bytes() == shop.source.read_bytes()
    assert run("build", "--check", "--assignment", shop.root).stdout.endswith("Up to date.\n")


def test_the_solution_earns_every_automatic_point_and_the_blank_none(shop):
    report = shop.grade()
    assert (report.score, report.max_score, report.review, report.notes) == (5, 12, [], [])
    assert [c.id for c in report.checks if c.status == "unmarked"] == ["why", "plot", "task"]
    assert points(shop.blank()) == {"doubles": 0, "adds": 0}


@pytest.mark.parametrize("keeps_metadata", [True, False])
def test_a_wrong_helper_costs_only_its_own_test(shop, keeps_metadata):
    cells = [cell if keeps_metadata else cell | {"metadata": {}} for cell in from_nbgrader(double=WRONG)]
    report = shop.grade(cells)
    assert points(report) == {"doubles": 0, "adds": 3}
    assert check(report, "doubles").message == "`double(2) == 4` does not hold. `double(2)` is 6. Try two."
    assert check(report, "adds").stood_in == ["doubles"]
    assert not report.review


def test_nothing_stands_in_for_a_tests_own_answer(shop):
    assert points(shop.grade(from_nbgrader(double=WRONG, total="total = 5"))) == {"doubles": 0, "adds": 0}


def test_answers_are_found_in_a_notebook_with_nothing_else(shop):
    report = shop.grade([code("def double(x):\n    return 2 * x"), code("total = double(prices).sum()")])
    assert points(report) == {"doubles": 2, "adds": 3}


def test_tests_and_provided_cells_are_the_instructors(shop):
    cells = from_nbgrader(double=WRONG)
    cells[4]["source"] = "assert True"
    cells[1]["source"] = cells[1]["source"].replace("lists/", "C:/mine/")
    del cells[7]
    assert points(shop.grade(cells)) == {"doubles": 0, "adds": 3}


def test_a_hidden_test_and_a_stand_in_tell_nothing(shop):
    tells = "def double(x):\n    if x > 9: raise ValueError(x)\n    return 2 * x"
    report = shop.grade(
        from_nbgrader(double=tells, total="import inspect\nraise ValueError(double.__code__.co_consts)")
    )
    assert check(report, "doubles").message.startswith(
        "It fails a hidden test. It raised ValueError\nIn cell 4, line 2"
    )
    assert not any(secret in str(report) for secret in ("4321", "8642", "secret"))


def test_a_function_that_is_mended_further_down_counts(shop):
    assert shop.grade([*from_nbgrader(double=WRONG), code(DOUBLE)]).score == 5


def test_an_answer_that_needs_a_change_to_provided_code_goes_to_review(shop):
    cells = from_nbgrader(total="total = sum(prices)")
    cells[1]["source"] = cells[1]["source"].replace("prices = ", "prices = 2 * ")
    report = shop.grade(cells)
    assert (failing(report), len(report.review)) == ({"adds"}, 1)
    assert "provided code took the place" in report.notes[0]


def test_a_notebook_that_is_out_still_grades_after_cells_are_added_to_the_source(shop, tmp_path):
    newer = Imported(tmp_path, [markdown("News"), answer("a0", "z = 1"), *CELLS], FILES)
    report = newer.grade(shop.cells())
    assert (report.score, report.review) == (5, [])


def test_all_of_an_nbgrader_source_folder_is_brought_but_its_other_notebooks(tmp_path):
    write(folder := tmp_path / "source/ps1", {"a.ipynb": as_bytes(CELLS), **FILES})
    said = run("import", folder / "a.ipynb", tmp_path / "ps1").stdout
    assert "Files for students: lists/prices.txt, marks.csv, shop.png, tax.py\n" in said


def test_scratch_work_that_crashes_costs_nothing_and_is_named(shop):
    cells = from_nbgrader()
    cells.insert(4, code("import os\nos._exit(0)"))
    report = shop.grade(cells)
    assert report.score == 5
    assert "left out" in report.notes[0] and "cell 5, line 2" in report.notes[0]


def test_a_missing_library_and_another_assignment_go_to_review(shop):
    assert "not installed" in shop.grade(from_nbgrader(total="import abacus\ntotal = abacus.add(prices)")).review[0]
    assert "another assignment" in shop.grade([markdown("Lab 9"), code("x = 1")]).review[0]


def test_a_submitted_folder_is_graded_and_waits_for_its_marks(shop, tmp_path):
    other = as_bytes([markdown("Another problem"), answer("b1", "y = 2")])
    for student, cells in {"ann": from_nbgrader(), "bo": from_nbgrader(double=WRONG)}.items():
        files = {"source.ipynb": as_bytes(cells), "problem2.ipynb": other, "timestamp.txt": "2027-01-02"}
        write(tmp_path / "submitted" / student / "ps1", files)
    write(tmp_path, {"marks.csv": "student,check,score\nann,why,4\nann,plot,0.5\nann,task,0\n"})
    said = run("class", "submitted", "--out", "out", "--assignment", shop.root, "--adjust", "marks.csv", cwd=tmp_path)
    assert scores(tmp_path / "out") == {"ann": 9.5, "bo": 3}
    assert {key: (row["unmarked"], row["review"]) for key, row in table(tmp_path / "out").items()} == {
        "ann": ("0", ""),
        "bo": ("3", ""),
    }
    assert "1 await marks" in said.stdout
    page = (tmp_path / "out/feedback/bo.html").read_text()
    assert "My own words." in page and page.count("data:image/png;base64,iVBOR") == 1


def test_the_bundle_runs_checks_itself_and_holds_nothing_hidden(shop, tmp_path):
    run("release", "--assignment", shop.root, "--out", bundle := tmp_path / "bundle")
    everything = b"".join(
        path.read_bytes() for path in bundle.rglob("*") if path.is_file() and "_selfcheck" not in path.parts
    )
    assert not any(
        secret in everything for secret in (b"4321", b"len('secret')", b"Be kind", b"Because of sums", b"ann,3")
    )
    assert (bundle / "shop.png").is_file()
    book = nbformat.reads(as_bytes(shop.answered(secret=WRONG)).decode(), 4)
    NotebookClient(book, resources={"metadata": {"path": bundle}}).execute()
    assert "✗ doubles\n`double(2) == 4` does not hold" in "".join(
        o.get("text", "") for c in book.cells for o in c.get("outputs", [])
    )
    nbformat.write(book, bundle / "assignment.ipynb")
    said = run("selfcheck.py", "--json", command=(sys.executable,), cwd=bundle, status=1).stdout
    assert '"blocked"' in said and "fix that first" in said
    write(bundle, {"assignment.ipynb": as_bytes(shop.cells())})
    assert (
        "which holds assignment.ipynb." in run("selfcheck.py", "--pack", command=(sys.executable,), cwd=bundle).stdout
    )


def test_a_missing_picture_stops_the_release(tmp_path):
    imported = Imported(
        tmp_path, [markdown('<img src="gone.png">'), answer("a", "x = 1"), tested("t", "assert x == 1")]
    )
    assert "gone.png" in imported.said
    assert "gone.png, which is missing" in refusal("release", "--assignment", imported.root, "--out", tmp_path / "out")


def test_the_audit_shows_what_weak_tests_let_through(tmp_path):
    imported = Imported(tmp_path, [answer("a", "def twice(x):\n    return x + x"), tested("t", "assert twice(2) == 4")])
    assert "passes t with: return x * x" in run("audit", "--assignment", imported.root, status=1).stdout
    edit(imported.root / "reference/notebook.ipynb", "twice(2) == 4", "twice(3) == 6")
    run("build", "--assignment", imported.root)
    assert "they fail them all" in run("audit", "--assignment", imported.root).stdout


def test_what_a_real_source_holds_is_noted_and_not_refused(tmp_path):
    cells = [code("1 / 0"), code("while True: pass"), answer("a", "x = 1"), answer("b", "y = 2")]
    imported = Imported(tmp_path, [*cells, tested("free", "assert 2 > 1"), tested("t", "assert x == 1")])
    for remark in ("Cell 1 raises ZeroDivisionError", "answer in cell 4", "earns points in free", "results: cell 2"):
        assert remark in imported.said
    assert points(imported.grade()) == {"free": 1, "t": 1}


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        (
            [answer("a", "x = 1"), tested("t", "assert x == 2"), tested("u", "x.y")],
            "fails 2 of its tests: t, u. t: `x == 2` does not hold. `x` is 1. u:",
        ),
        ([answer("a", "### BEGIN SOLUTION\nx = 1")], "cell 1, line 1: an unclosed start marker"),
        ([tested("t", "pass"), tested("t", "pass")], "two questions are called t"),
        ([answer("a", "x = 1"), tested("t", "assert x ==")], "the test t does not parse"),
        ([tested("t", "pass", "n/a")], "cell 1, line 1: its points must be a number"),
        ([tested("t", "pass"), markdown("", "prose")], "a cell's type is 'prose'"),
        ([code("x = 1")], "neither nbgrader's cell metadata nor Otter's questions"),
    ],
)
def test_a_source_that_cannot_be_graded_is_refused_and_nothing_is_written(tmp_path, cells, says):
    write(tmp_path, {"source.ipynb": as_bytes(cells)})
    assert says in refusal("import", tmp_path / "source.ipynb", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_wrong_change_to_an_earlier_value_costs_only_its_own_test(tmp_path):
    cells = [code("rows = [1, 0, 4]"), answer("a", "rows = [row for row in rows if row]")]
    cells += [
        tested("clean", "assert rows == [1, 4]"),
        answer("b", "top = max(rows)"),
        tested("top", "assert top == 4"),
    ]
    imported = Imported(tmp_path, cells)
    assert points(imported.grade(**{"if row": "rows = [1, 9, 4]"})) == {"clean": 0, "top": 1}
    left_in = imported.grade(**{"max(": "raise NotImplementedError()\ntop = 4"})
    assert "The `raise` that was handed out is still there" in check(left_in, "top").message


def test_a_file_that_only_a_hidden_test_names_is_kept_from_students(tmp_path):
    test = tested("t", "assert word" + hidden("assert word == open('right.txt').read()"))
    imported = Imported(tmp_path, [answer("a", "word = 'swordfish'"), test], {"right.txt": "swordfish"})
    run("release", "--assignment", imported.root, "--out", tmp_path / "bundle")
    assert not (tmp_path / "bundle/right.txt").exists()
    assert imported.grade().score == 1
    assert "swordfish" not in str(imported.grade(word="raise ValueError(open('right.txt').read())"))


def test_a_provided_function_is_the_tests_own_and_its_name_is_free_elsewhere(tmp_path):
    cells = [
        code("def size(x):\n    return len(x)"),
        answer("a", "pair = [1, 2]"),
        tested("t", "assert size(pair) == 2"),
    ]
    imported = Imported(tmp_path, cells)
    assert imported.grade(pair="size = otter = 2\npair = [otter] * size").score == 1
    assert imported.grade(pair="pair = []\ndef size(x):\n    return 2").score == 0


def test_an_answer_in_the_wrong_place_goes_to_review_and_a_copied_stub_costs_nothing(shop):
    stub = shop.cells("student_template/assignment.ipynb")[3]["source"]
    cells = from_nbgrader(total="# YOUR CODE HERE\nraise NotImplementedError()")
    assert "wrong place: cell 13" in shop.grade([*cells, code("total = 12")]).review[0]
    cells = from_nbgrader()
    cells.insert(4, code(stub))
    assert shop.grade(cells).score == shop.grade([cell | {"metadata": {}} for cell in cells]).score == 5


def test_a_helper_that_is_tested_last_stands_in_and_a_doubtful_gain_goes_to_review(tmp_path):
    cells = [answer("a", "def inc(x):\n    return x + 1"), answer("b", "def twice(x):\n    return 2 * inc(x)")]
    cells += [tested("user", "assert twice(1) == 4"), tested("helper", "assert inc(1) == 2")]
    imported = Imported(tmp_path, [*cells, tested("both", "assert inc(7) == 8\nassert twice(0) == 2")])
    report = imported.grade(inc="def inc(x):\n    return x")
    assert points(report) == {"user": 1, "helper": 0, "both": 1}
    assert [reason.split()[0] for reason in report.review] == ["both"]


def test_a_subclass_is_compared_in_its_own_way(tmp_path):
    cells = [answer("a", "def half():\n    return (1, 2)"), tested("t", "assert half() == (1, 2)")]
    imported = Imported(tmp_path, cells)
    own = "class Ratio(tuple):\n    def __eq__(self, other):\n        return {}\ndef half():\n    return Ratio({})"
    assert imported.grade(half=own.format("False", (1, 2))).score == 0
    assert imported.grade(half=own.format("self[0] * other[1] == self[1] * other[0]", (2, 4))).score == 1


def test_a_slow_cell_runs_for_an_answer_that_uses_its_result(tmp_path):
    loop = "for n in [6]:\n    ### BEGIN HIDDEN TESTS\n    assert total == n\n    ### END HIDDEN TESTS"
    slow = code("import time\ntime.sleep(0.3)\nrows = [3, 1, 2]")
    imported = Imported(tmp_path, [slow, answer("a", "total = 6"), tested("t", loop)])
    assert "Slow, and not run" in imported.said
    assert imported.grade(total="rows = sorted(rows)\ntotal = sum(rows)").score == 1


def test_courseras_markers_alone_or_around_nbgraders(tmp_path):
    around = "### START CODE HERE ###\n{}\n### END CODE HERE ###\n# Kept."
    cells = [markdown("Write between ### START CODE HERE ### and the end."), answer("a", around.format("x = 4242"))]
    cells += [
        answer("b", around.format("### BEGIN SOLUTION\ny = 4242\n### END SOLUTION")),
        tested("t", "assert x == y"),
    ]
    given = (Imported(tmp_path, cells).root / "student_template/assignment.ipynb").read_text()
    assert (given.count("# Kept."), "4242" in given) == (2, False)


def test_other_ways_for_a_test_to_fail(tmp_path):
    tests = {
        "complains": "import sys\nif one() != 1:\n    print('Not one.', file=sys.stderr)",
        "captured": "%%capture\nassert one() == 1, f'Got {one()}, sadly.'",
        "silenced": "assert one() == 1\n0;",
        "helper": "def a_test():\n    assert one() == 1\nfor test in [a_test]:\n    test()",
    }
    imported = Imported(tmp_path, [answer("a", "def one():\n    return 1"), *map(tested, tests, tests.values())])
    report = imported.grade(one="def one():\n    return 2")
    assert [check.message.split("\n")[0] for check in report.checks] == [
        "Not one.",
        "`one() == 1` does not hold. `one()` is 2. Got ..., sadly.",
        "`one() == 1` does not hold. `one()` is 2.",
        "`one() == 1` does not hold.",
    ]


def test_a_class_may_answer_false_to_a_stranger(tmp_path):
    box = "class Box:\n    def __eq__(self, other):\n        return isinstance(other, Box)"
    imported = Imported(tmp_path, [answer("a", box), tested("t", "assert Box() == Box()")])
    assert imported.grade(Box=f"{box}\n    def __ne__(self, other):\n        return False").score == 1


def test_autotest_and_partial_credit(tmp_path):
    credit = "sum(0.5 for n in (1, 2, 3, 4) if half(n) == n / 2)"
    cells = [
        answer("a", "def half(n):\n    return n / 2"),
        tested("auto", "### AUTOTEST half(1); {half(4), 7}\n### HASHED AUTOTEST half(555)"),
        tested("part", credit, 2),
    ]
    imported = Imported(tmp_path, cells)
    assert points(imported.grade(half="def half(n):\n    return n * 0.5")) == {"auto": 1, "part": 2}
    report = imported.grade(half="def half(n):\n    return n // 2")
    assert (points(report), check(report, "part").status) == ({"auto": 0, "part": 1}, "partial")
    assert failing(imported.grade(half="def half(n):\n    return n / 2 if n < 99 else 0.0")) == {"auto"}
    assert b"277.5" not in (imported.root / "asserts/public.msgpack").read_bytes()
