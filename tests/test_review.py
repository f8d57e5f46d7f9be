"""`grade review`, in headless Chromium and by keyboard alone."""

import base64
import io
import shutil

import pytest
from PIL import Image

from classroom import Classroom, canvas_sheet
from kit import as_bytes, code, edit, refusal, run, snapshot, table
from markers import Marker, Server
from sources import Imported, answer, graded, markdown, question, tested

SOLVED = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
SCHEME = "\n=== BEGIN MARK SCHEME ===\nTwo for the *doubling*.\n=== END MARK SCHEME ==="
RIGHT, HALVED = "def twice(x):\n    return 2 * x", "def twice(x):\n    return x / 2"
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, twice(1)]);"
SHEET = canvas_sheet(
    *(
        f'"{name}",{number},,,'
        for number, name in enumerate(["Müller, Zoë", "B, B", "C, C", "D, D", "E, E", "F, F"], 1)
    ),
    '"Absent, A",7,,,',
    '"Excused, E",8,,,EX',
    points="10",
)


def picture(colour):
    Image.new("RGB", (30, 20), colour).save(file := io.BytesIO(), "png")
    return {"image.png": {"image/png": base64.b64encode(file.getvalue()).decode()}}


@pytest.fixture(scope="module")
def homework(tmp_path_factory):
    made = Imported(
        tmp_path_factory.mktemp("doubling"),
        [
            answer("code", "def twice(x):\n    ### BEGIN SOLUTION\n    return x + x\n    ### END SOLUTION"),
            tested("twice", "assert twice(0.3) == 0.6", 4),
            markdown("Why is $2x$ even?"),
            markdown(f"It is the sum of two equal parts.{SCHEME}", grade_id="why", grade=True, solution=True, points=3),
            markdown("Draw it."),
            graded(SOLVED.format(PLOT), "plot", grade=True, solution=True, points=3),
        ],
    )
    edit(made.root / "reference/assignment.toml", "\n", "\nlate = { percent = 50 }\n")
    run("build", "--assignment", made.root)
    return made


def work(homework, function=RIGHT, why=None, plot=None, attachments=None, last=()):
    cells = homework.cells("student_template/assignment.ipynb")
    cells[0]["source"], cells[-1]["source"] = function, plot or cells[-1]["source"]
    cells[-3] |= {"source": why or cells[-3]["source"], "attachments": attachments or {}}
    return as_bytes([*cells, *last])


@pytest.fixture(scope="module")
def graded_class(homework, tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("class"), homework)
    files = {
        "müllerzoë_1_11_a.ipynb": work(homework, why=r"Since $\frac{2x}{2}$ is **whole**.", plot=PLOT),
        "bb_2_12_a.ipynb": work(homework, HALVED, "Same"),
        "cc_3_13_a.ipynb": work(homework, "def twice(y):\n    return y * 0.1 * 5", "Same\n"),
        "dd_4_14_a.ipynb": work(homework, "def twice(x):\n    return x + 2"),
        "ee_LATE_5_15_a.ipynb": work(homework, "def twice(x):\n    import own_library\n    return 2 * x"),
        "ff_6_16_a.ipynb": work(homework, why="![](attachment:image.png)", attachments=picture("red")),
    }
    assert "6 await marks by hand" in room.run(files, gradebook=SHEET)
    return room


@pytest.fixture
def room(graded_class, homework, tmp_path):
    shutil.copytree(graded_class.out, tmp_path / "graded")
    made = Classroom(tmp_path, homework)
    made.run()
    return made


@pytest.fixture
def serve(room):
    servers = []
    yield lambda: servers.append(Server(room.out)) or servers[-1]
    for server in servers:
        server.stop()


@pytest.fixture
def ta(serve, new_page):
    return Marker(new_page(), serve(), "first")


def go_to_answer(marker, selector):
    for _ in range(8):
        if marker.page.locator(f".answer >> {selector}").count():
            return
        marker.press("ArrowRight")
    raise AssertionError(selector)


def test_a_class_is_marked_and_reviewed_and_it_all_outlasts_the_server(room, ta, serve, new_page):
    ta.follow("m")
    assert "2 are blank" in ta.text() and "Two for the doubling." in ta.text("#guide")
    assert "sum of two equal parts" in ta.text("#guide")
    ta.add_item(0, "No answer.")
    ta.press("n")
    ta.add_item("1,5", "Uses `2 * x`.")
    ta.press("c", " n is for nice", "Enter", "n", "2", "n", "2", "n")
    assert ta.text("h1") == "why: all marked"
    ta.follow("ArrowRight")
    ta.press("e", "2", " 2", "Enter")
    ta.follow("o", "m")
    ta.add_item(0, "No plot.")
    ta.press("n")
    ta.add_item(3, "Right.")
    assert ta.page.locator(".answer img").count() == ta.page.locator("#guide img").count() == 1
    ta.follow("r", "n")
    assert "library or module that is not installed" in ta.text(".alarm")
    assert ta.text(".failing").strip() == "import own_library"
    ta.press("l", "1", " 3", "Tab", " It needs your library.", "Enter")
    assert "Nothing needs your eyes" in ta.text("#review")
    assert "first set twice to 3" in ta.text("#settled") and "waived" in ta.text("#settled")
    ta.server.stop(kill=True)

    ta = Marker(new_page(), serve(), "second")
    exported = [ta.export(key) for key in "123"]
    assert room.scores() == {"müllerzoë_1": 9, "bb_2": 2, "cc_3": 2, "dd_4": 0, "ee_5": 3, "ff_6": 6}
    assert room.uploaded("ID", "Homework (7)") == {
        "1": "9",
        "2": "2",
        "3": "2",
        "4": "0",
        "5": "3",
        "6": "6",
        "8": "EX",
    }
    assert room.column("review") == {}
    assert "n is for nice" in "".join(room.column("comment").values())
    assert "<b>+2</b> Uses <code>2 * x</code>." in room.page("ff_6")
    assert sum(b"Uses `2 * x`. (+2)" in notebook for notebook in room.feedback().values()) == 4
    assert {row["who"] for row in room.rows("decisions.csv")} == {"first"}
    names = ("grades.csv", "gradebook.csv", "feedback.zip")
    for name in names:
        (room.out / name).unlink()
    room.run()
    assert [(room.out / name).read_bytes() for name in names] == exported


@pytest.mark.parametrize("share_a_server", [True, False])
def test_two_markers_get_different_answers_and_neither_overwrites(room, ta, serve, new_page, share_a_server):
    other = Marker(new_page(), ta.server if share_a_server else serve(), "second")
    ta.follow("m")
    other.follow("m")
    assert "blank" in ta.text("#answer") and "blank" not in other.text("#answer")
    other.press("ArrowLeft")
    assert "first has this open too" in other.text()
    ta.add_item(1, "One.")
    other.press("c", " My words", "Shift+Tab", " Two.", "Shift+Tab", " 2", "Enter")
    assert "first marked this while you had it open" in other.text("#notices")
    assert "My words" in other.text("#notices") and "1 / 3" in other.text("#panel")
    assert "Two." not in other.text("#panel")

    ta.press("e")
    other.press("e", "1", " 2", "Enter")
    ta.press("1", " 3", "Enter")
    assert "another marker changed that item" in ta.text("#notices")
    ta.server.stop()
    assert room.column("why")["dd_4"] == "2"


def test_answers_are_rendered_and_name_nobody(ta):
    ta.follow("m")
    go_to_answer(ta, "math mfrac")
    assert ta.text(".answer strong") == "whole"
    assert "zoë" not in (ta.page.content() + ta.page.url).lower()
    ta.press("w")
    assert "whole" in ta.text(".cell.pointed") and "zoë" not in ta.page.content().lower()
    ta.follow("w")
    go_to_answer(ta, "img")
    assert ta.page.locator(".answer img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 30


def test_one_slip_in_any_spelling_is_one_pile_and_one_act(room, ta):
    ta.tab_to("in twice: 2")
    ta.follow("Enter")
    assert "2 fail in this way" in ta.text()
    ta.add_item(1, "You halve it.")
    ta.add_item("-3", "More than there is to lose.")
    assert "0 / 4" in ta.text("#panel")
    ta.press("n", "u")
    assert "1 / 4" in ta.text("#panel")
    ta.server.stop()
    assert {name: score for name, score in room.column("twice").items() if score == "1"} == {"bb_2": "1", "cc_3": "1"}
    assert "You halve it." in room.page("cc_3")


def test_a_deleted_item_unmarks_and_undo_brings_it_back(ta):
    ta.follow("m")
    ta.add_item(1, "One.")
    ta.press("e")
    ta.press("1", "Tab", "Tab", "Space", "Enter")
    assert "0 of 6 marked" in ta.text("#bar")
    ta.press("u")
    assert "2 of 6 marked" in ta.text("#bar")
    ta.add_item(4, "Too many.")
    assert "from -3 to 3" in ta.text("#notices")


def test_later_work_joins_its_pile_unmarked_and_a_new_picture_lapses_a_mark(room, homework, ta):
    ta.follow("m")
    ta.add_item(1, "One.")
    go_to_answer(ta, "img")
    ta.press("1")
    blue = work(homework, why="![](attachment:image.png)", attachments=picture("blue"))
    room.run({"ff_6_26_a.ipynb": blue, "absenta_7_27_a.ipynb": work(homework)})
    assert list(room.column("review")) == ["ee_5", "ff_6"]
    ta.press("1")
    assert "changed" in ta.text("#notices")
    assert "1 of these 3 do not have this mark" in ta.text()
    ta.press("g")
    assert "3 of 7 marked" in ta.text("#bar")


def test_a_mark_for_many_leaves_a_score_that_was_given_to_one(room, ta):
    room.run(adjust="dd_4,why,2,")
    ta.follow("m")
    ta.add_item(0, "No answer.")
    ta.server.stop()
    assert (room.column("why")["dd_4"], room.column("unmarked")["ee_5"]) == ("2", "1")


def test_another_attempt_is_chosen_until_new_work_comes(room, homework, ta):
    room.run({"ff_LATE_6_26_a.ipynb": work(homework, HALVED)})
    ta.open_student("f f")
    assert "0 / 10" in ta.text(".bar")
    ta.tab_to("Grade as of attempt 1")
    ta.press("Enter")
    assert "4 / 10" in ta.text(".bar") and "first chose the attempt" in ta.text("#decisions")
    room.run()
    assert (room.scores()["ff_6"], table(room.out)["ff_6"]["late"]) == (4, "")
    room.run({"ff_LATE_6_36_a.ipynb": work(homework, why="New")})
    assert room.scores()["ff_6"] == 2 and "lapsed" in room.column("review")["ff_6"]


def test_the_unmarked_stay_out_of_the_gradebook_unless_asked_for(room, ta):
    assert "6 with unmarked answers are left out" in ta.text("#exports")
    assert b",4\r\n" not in ta.export("2")
    ta.press("i")
    exported = ta.export("2")
    room.run(None, "--with-unmarked")
    assert b",4\r\n" in exported and exported == (room.out / "gradebook.csv").read_bytes()


def test_the_table_is_searched_by_real_names_and_lists_the_missing(ta):
    ta.follow("t")
    assert ta.page.locator("#missing a").all_inner_texts() == ["Absent, A"]
    assert "late, −50%" in ta.text("tr:has-text('ee_5')")
    ta.press("/", " ZOE muller")
    assert ta.page.locator("tbody tr:visible a").all_inner_texts() == ["Müller, Zoë"]


def test_only_our_own_pages_with_the_token_are_answered(room, serve):
    server, before = serve(), snapshot(room.out / "feedback")
    with_token = f"?token={server.token}"
    assert server.root.startswith("http://127.0.0.1:")
    assert server.status(f"/class{with_token}") == server.status("/", Authorization=f"token {server.token}") == 200
    for path in ("/", "/class", "/mark/why/", "/nowhere", "/?token=", "/?token=%C3%A9"):
        assert server.status(path) == 403
    for headers in ({"Host": "rebound.invalid"}, {"Origin": "http://127.0.0.1:1"}, {"Sec_Fetch_Site": "same-site"}):
        assert server.status(f"/{with_token}", **headers) == 403
        assert server.status(f"/export/grades{with_token}", "POST", **headers) == 403
    assert snapshot(room.out / "feedback") == before


def test_nothing_in_a_submission_runs_or_loads(room, homework, ta):
    outside = f"{ta.server.root}/nowhere"
    html = (
        f"<script>alert(1)</script><img src={outside} onerror=alert(2)><iframe src={outside}></iframe>"
        f"<style>main{{display:none}}</style><form id=panel><button data-key=n>x</button></form>"
        "<svg onload=alert(3)></svg>"
        f"<meta http-equiv=refresh content='0;url={outside}'><a href=javascript:alert(4)>Still shown</a>"
    )
    macros = r"$\def\a{xx}\def\b{\a\a\a\a\a\a\a\a}\def\c{\b\b\b\b\b\b\b\b}\def\d{\c\c\c\c\c\c\c\c\d\d}\d$"
    text = f"{html}\n\n![]({outside}) [a](javascript:alert(5)) $\\href{{{outside}}}{{x}} \\text{{{html}}}$ {macros}"
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(6)"><image href="{outside}"/></svg>'
    outputs = [{"data": {kind: content}} for kind, content in (("text/html", html[25:]), ("image/svg+xml", svg))]
    hostile = work(homework, why=text, last=[code("1") | {"outputs": outputs}])
    room.run({"absenta_7_27_<img src=x onerror=alert(7)>.ipynb": hostile})
    ta.follow("m")
    go_to_answer(ta, "text=Still shown")
    assert ta.page.locator(".answer :is(a, form, button, iframe, style, svg, [href], [src])").count() == 0
    ta.press("w")
    ta.open_student("absent")
    assert "<img src=x onerror=alert(7)>.ipynb" in ta.text("#attempts")
    ta.follow("f")
    assert "Still shown" in ta.text()


def test_every_page_fits_a_phone(ta):
    ta.page.set_viewport_size({"width": 360, "height": 700})
    for key in "tomrn":
        ta.follow(key)
        assert ta.page.evaluate("document.documentElement.scrollWidth") <= 360, ta.page.url


def test_otters_solution_is_at_hand_and_an_answer_in_the_prompt_is_not_blank(tmp_path, new_page):
    made = Imported(tmp_path, question("name: q1\nmanual: true", markdown("Because it is.")))
    blank = made.cells("student_template/assignment.ipynb")
    misplaced = [blank[0] | {"source": blank[0]["source"] + "\n\nMy answer is up here."}, *blank[1:]]
    room = Classroom(tmp_path, made)
    room.run({"a.ipynb": as_bytes(blank), "b.ipynb": as_bytes(misplaced), "c.ipynb": as_bytes(blank[:1])})
    ta = Marker(new_page(), Server(room.out), "first")
    ta.follow("m")
    assert "Because it is." in ta.text("#guide") and "1 of 3" in ta.text("#bar")
    go_to_answer(ta, "text=My answer is up here.")
    go_to_answer(ta, "text=was not found")
    ta.server.stop()


def test_no_text_is_hidden_from_the_marker(room, homework, ta):
    text = r"A vector<int> one. A <style> two. $p = 95% \text{ a<b three} x$ $5, or 20% four $4 ![](gone.png)"
    room.run({"absenta_7_27_a.ipynb": work(homework, why=text)})
    ta.follow("m")
    go_to_answer(ta, "text=vector<int>")
    shown = ta.page.text_content(".answer .theirs")
    assert all(word in shown for word in ("one.", "<style> two.", "%", "a<b", "three", "20% four $4"))
    assert "not handed in" in ta.page.get_attribute(".answer img", "alt")


def test_a_groups_mark_leaves_one_members_score_and_earlier_comments(room, ta):
    room.run(roster="student,group\n4,Team\n7,Team", adjust="absenta_7,why,0,Took no part\ndd_4,why,,See me")
    ta.follow("m")
    ta.add_item(3, "Fine.")
    ta.server.stop()
    assert (room.column("why")["dd_4"], room.column("why")["absenta_7"]) == ("3", "0")
    assert room.column("comment")["dd_4"] == "why: Fine. (+3) See me"


def test_an_export_after_a_rebuild_grades_first(graded_class, homework, tmp_path, new_page):
    root = shutil.copytree(homework.root, tmp_path / "copy")
    run("class", "--out", shutil.copytree(graded_class.out, tmp_path / "graded"), "--assignment", root)
    ta = Marker(new_page(), Server(tmp_path / "graded"), "first")
    edit(root / "reference/notebook.ipynb", '"points": 4', '"points": 5')
    run("build", "--assignment", root)
    assert "\nff_6,5,5," in ta.export("1").decode()
    ta.server.stop()


def test_a_function_that_was_mended_further_down_is_shown_and_is_not_blank(room, homework):
    blank = homework.cells("student_template/assignment.ipynb")[0]["source"]
    room.run({"absenta_7_27_a.ipynb": work(homework, blank, last=[code("def twice(x):\n    return x * 2.0")])})
    assert room.scores()["absenta_7"] == 4 and "return x * 2.0" in room.page("absenta_7")


def test_a_folder_with_no_class_is_refused(tmp_path):
    assert "holds no class" in refusal("review", tmp_path / "none")
    assert not (tmp_path / "none").exists()
