"""Gradebooks, adjustments and the late penalty."""

import shutil

import pytest

from kit import edit, notebook, refusal, run, scores, table, write

TITLE = "Fitting a line by gradient descent"
NAMES = {
    "canvas": ["doejane_11_1_hw.ipynb", "müllerjo_LATE_12_2_hw.ipynb", "ghost_19_3_hw.ipynb"],
    "moodle": [f"{name}_assignsubmission_file/hw.ipynb" for name in ("Jane Doe_11", "Jo Müller_12", "Ghost_19")],
    "blackboard": [
        f"Line_{name}_attempt_2026-12-0{day}-12-00-00_hw.ipynb"
        for name, day in (("jdoe", 1), ("j_müller", 3), ("ghost", 1))
    ],
}


@pytest.fixture(scope="module")
def graded(built_starter, tmp_path_factory):
    """In each layout, three students who earn 80, 50 and 80."""
    folder, base = tmp_path_factory.mktemp("graded"), built_starter / "reference/solution.ipynb"
    works = [base.read_bytes(), notebook((" + intercept", ""), base=base), base.read_bytes()]
    for lms, names in NAMES.items():
        run(
            "class",
            write(folder / lms, dict(zip(names, works, strict=True))),
            "--out",
            folder / f"{lms}-out",
            "--assignment",
            built_starter,
        )
    return folder


@pytest.fixture
def course(graded, starter, tmp_path):
    def command(lms, option=None, content=None, *more):
        if not (tmp_path / "out").exists():
            shutil.copytree(graded / f"{lms}-out", tmp_path / "out")
        sheet = [option, write(tmp_path, {"sheet.csv": content}) / "sheet.csv"] if option else []
        return "class", graded / lms, "--out", tmp_path / "out", "--assignment", starter, *sheet, *more

    return command


GRADEBOOKS = {
    "Canvas": (
        "canvas",
        f'Student,ID,SIS User ID,Section,Quiz (1),{TITLE} (2),Final Score\n'
        '    Points Possible,,,,5,100.00,(read only)\n'
        '"Doe, Jane",11,19,A,007,{},"1"\n'
        '"Müller, Jo",12,,A,,{},\n'
        '"Roe, Al",13,,A,1,,\n',
        "utf-8", (80, 50), "Roe, Al",
    ),
    "Canvas, through a German Excel": (
        "canvas",
        "Noten;;;\r\n"
        "\r\n"
        "Student;ID;Section;Line (2)\r\n"
        "Points Possible;;;7,50\r\n"
        "Doe, Jane;11;A;{}\r\n"
        "Müller, Jo;12;A;{}\r\n"
        "Roe, Al;13;A;EX",
        "cp1252", (6, "3,75"), "Roe, Al",
    ),
    "Moodle": (
        "moodle",
        'Identifier,"Full name",Grade,"Maximum Grade","Last modified (grade)","Feedback comments"\n'
        '"Participant 11","Jane Doe",{},100.00,-,"two\n'
        'lines, ""quoted"""\n'
        '"Participant 12","Jo Müller",{},100.00,-,\n'
        '"Participant 13","Al Roe",,100.00,-,\n',
        "utf-8-sig", (80, 50), "Al Roe",
    ),
    "Moodle in German": (
        "moodle",
        'ID,Name,Status,Bewertung,Bestwertung,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)\n'
        'Teilnehmer/in11,Jane,x,{},"10,00",-,-\n'
        'Teilnehmer/in12,Jo,x,{},"10,00",-,-\n'
        'Teilnehmer/in13,Al Roe,x,,"10,00",-,-\n',
        "utf-8", (8, 5), "Al Roe",
    ),
    "Blackboard": (
        "blackboard",
        '"Last Name"\t"First Name"\t"Username"\t"Total [Total Pts: 100] |4"\t"Line [Total Pts: 100 Score] |5"\r\n'
        '"Doe"\t"Jane"\t"JDoe"\t""\t"{}"\r\n'
        '"M"\t"Jo"\t"j_müller"\t""\t"{}"\r\n'
        '"Roe"\t"Al"\t"aroe"\t""\t""\r\n',
        "utf-16", (80, 50), "aroe",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("lms", "sheet", "encoding", "filled", "absent"), GRADEBOOKS.values(), ids=GRADEBOOKS)
def test_a_gradebook_is_filled_and_no_other_byte_changes(course, tmp_path, lms, sheet, encoding, filled, absent):
    printed = run(*course(lms, "--gradebook", sheet.format("", "1").encode(encoding))).stdout
    assert (tmp_path / "out/gradebook.csv").read_bytes() == sheet.format(*filled).encode(encoding)
    assert f"no submission: {absent}" in printed
    assert "not in the gradebook: ghost" in printed.lower()


def test_an_unclear_column_is_asked_for(course, tmp_path):
    sheet = "Student,ID,Section,One (1),Two (2)\nJane,11,A,,\nJo,12,A,,EX\nG,19,A\n"
    assert "--column ('One (1)', 'Two (2)')" in refusal(*course("canvas", "--gradebook", sheet))
    run(*course("canvas", "--gradebook", sheet, "--column", "two"))
    assert (tmp_path / "out/gradebook.csv").read_text().endswith("Jane,11,A,,80\nJo,12,A,,EX\nG,19,A,,80\n")


@pytest.mark.parametrize(
    "sheet",
    [
        "student,check,score,comment\nmüllerjo_12,predict,7.5,Nearly <right>\ndoejane_11,total,99,\n".encode(),
        "Overrides;;;\r\n"
        ";;;\r\n"
        "Comment; Score ;CHECK;Student\r\n"
        'Nearly <right>;7,5;Predict;"Müller, Jo"\r\n'
        ";;;\r\n"
        ";99;TOTAL;11\r\n".encode("cp1252"),
        "student\tcheck or total\tscore\tcomment\n12\tpredict\t7.50\tNearly <right>\ndoejane\ttotal\t99".encode(
            "utf-16"
        ),
    ],
)
def test_adjustments_apply_show_and_survive_a_regrade(course, tmp_path, sheet):
    run(*course("canvas", "--adjust", sheet))
    shutil.rmtree(tmp_path / "out/.state/students")
    assert "Graded 3 of 3" in run(*course("canvas")).stdout
    assert scores(tmp_path / "out") == {"doejane_11": 99, "müllerjo_12": 57.5, "ghost_19": 80}
    assert table(tmp_path / "out")["müllerjo_12"]["predict"] == "7.5"
    assert "Nearly &lt;right&gt;" in (tmp_path / "out/feedback/müllerjo_12.html").read_text()


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("nobody,total,1,", "'nobody' is not among"),
        ("ghost,predict,31,", "from 0 to 30"),
        ("ghost,total,-1,", "from 0 to 100"),
        ("ghost,total,+5,", "not '+5'"),
        ("ghost,total,nan,", "not 'nan'"),
        ("ghost,predikt,1,", "no check 'predikt'"),
        ("ghost,total,7,5,good", "more cells than the header"),
        ("11,total,2,", "earlier row"),
    ],
)
def test_a_bad_adjustment_names_its_row(course, row, says):
    line = refusal(*course("canvas", "--adjust", f"student,check,score,comment\ndoejane,total,1,\n\n{row}\n"))
    assert "row 4" in line
    assert says in line


@pytest.mark.parametrize(("lms", "late"), [("canvas", "müllerjo_12"), ("blackboard", "j_müller")])
def test_the_late_penalty_and_its_waiver(course, starter, tmp_path, lms, late):
    edit(
        starter / "reference/assignment.toml", "[results]", "[late]\npercent = 20\ndue = 2026-12-02T00:00:00\n[results]"
    )
    run("build", "--assignment", starter)
    assert f"3 unchanged.\nMoved: {late}, from 50 to 40\n0 for review" in run(*course(lms)).stdout
    run(*course(lms, "--adjust", f"student,check,score,comment\n{late},late,0,Ill\n"))
    assert scores(tmp_path / "out")[late] == 50
