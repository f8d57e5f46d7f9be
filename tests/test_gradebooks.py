"""Gradebooks, groups, and the feedback that goes back to each LMS."""

import nbformat
import pytest

from classroom import RIGHT, WRONG, canvas_sheet, moodle_sheet
from grader.core.files import unzipped, zipped
from small import ipynb, volume_with

NAMES = {
    "canvas": ["doejane_11_1_hw.ipynb", "müllerjo_12_2_hw.ipynb", "ghost_19_3_hw.ipynb"],
    "moodle": [f"{name}_assignsubmission_file/hw.ipynb" for name in ("Jane Doe_11", "Jo Müller_12", "Ghost_19")],
    "blackboard": [f"Line_{name}_attempt_2026-12-01-12-00-00_hw.ipynb" for name in ("jdoe", "j_müller", "ghost")],
    "brightspace": [
        f"{name} - Nov 30, 2026 900 AM/hw.ipynb"
        for name in ("1-7 - Jane Doe", "2-7 - 700012 Joe Müller", "3-7 - Ghost")
    ],
}


def download(lms):
    return dict(zip(NAMES[lms], [RIGHT, WRONG, RIGHT], strict=True))


# The sheet, its encoding, what is to be uploaded, and who handed in nothing.
GRADEBOOKS = {
    "Canvas": (
        "canvas",
        'Student,ID,SIS User ID,Section,Quiz (1),Homework (2),Final Score\n'
        '    Points Possible,,,,5,"1,000.00",(read only)\n'
        '"Doe, Jane",11,19,A,007,,"1"\n"Müller, Jo",12,,A,,1,\n"Roe, Al",13,,A,1,,\n',
        "utf-8",
        'Student,ID,SIS User ID,Section,Homework (2)\nPoints Possible,,,,"1,000.00"\n'
        '"Doe, Jane",11,19,A,1000\n"Müller, Jo",12,,A,0\n"Roe, Al",13,,A,\n',
        "Roe, Al",
    ),
    "Canvas, through a German Excel": (
        "canvas",
        "Noten;;;\r\n\r\nStudent;ID;Section;Würfel (2)\r\nPoints Possible;;;7,50\r\n"
        "Doe, Jane;11.0;A;\r\nMüller, Jo;12;A;EX\r\nRoe, Al;13;A\r\nSumme;;;0",
        "cp1252",
        "Student;ID;Section;Würfel (2)\nPoints Possible;;;7,50\n"
        "Doe, Jane;11;A;7,5\nMüller, Jo;12;A;EX\nRoe, Al;13;A;\n",
        "Roe, Al",
    ),
    "Moodle": (
        "moodle",
        'Identifier,"Full name",Grade,"Maximum Grade","Last modified (grade)","Feedback comments"\n'
        '"Participant 11","Jane Doe",,100.00,-,"See me. Graded: 0 of 1."\n'
        '"Participant 12","Jo Müller",1,100.00,-,\n"Participant 13","Al Roe",,100.00,-,\n',
        "utf-8-sig",
        "Identifier,Full name,Grade,Maximum Grade,Last modified (grade),Feedback comments\n"
        "Participant 11,Jane Doe,100,100.00,-,See me. Graded: 1 of 1.\n"
        "Participant 12,Jo Müller,0,100.00,-,Graded: 0 of 1. volume: 0 of 1.\nParticipant 13,Al Roe,,100.00,-,\n",
        "Al Roe",
    ),
    "Moodle in German": (
        "moodle",
        'ID,Name,Bewertung,Bestwertung,Geändert (Abgabe),Geändert (Bewertung)\n'
        'Teilnehmer/in11,Jane,,"10,00",-,-\nTeilnehmer/in12,Jo,,"10,00",-,-\nTeilnehmer/in13,Al Roe,,"10,00",-,-\n',
        "utf-8",
        'ID,Name,Bewertung,Bestwertung,Geändert (Abgabe),Geändert (Bewertung)\n'
        'Teilnehmer/in11,Jane,10,"10,00",-,-\nTeilnehmer/in12,Jo,0,"10,00",-,-\nTeilnehmer/in13,Al Roe,,"10,00",-,-\n',
        "Al Roe",
    ),
    "Blackboard": (
        "blackboard",
        "Last Name\tFirst Name\tUsername\tTotal [Total Pts: 9] |4\tHomework [Total Pts: 5 Score] |5\t"
        "Feedback to Learner\tQuiz [Total Pts: 4 Score] |6\r\n"
        "Doe\tJane\tJDoe\t\t\t\t4\r\nM\tJo\tj_müller\t\t\t\t\r\nRoe\tAl\taroe\t\t\t\t\r\n",
        "utf-16",
        '"Last Name"\t"First Name"\t"Username"\t"Homework [Total Pts: 5 Score] |5"\t"Feedback to Learner"\n'
        '"Doe"\t"Jane"\t"JDoe"\t"5"\t"Graded: 1 of 1."\n"M"\t"Jo"\t"j_müller"\t"0"\t"Graded: 0 of 1. volume: 0 of 1."\n'
        '"Roe"\t"Al"\t"aroe"\t""\t""\n',
        "Al Roe",
    ),
    "Brightspace": (
        "brightspace",
        "OrgDefinedId,Last Name,First Name,Quiz Points Grade <Numeric MaxPoints:4>,"
        "Homework Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator\n"
        "#700011,Doe,Jane,4,,#\n#700012,Müller,Jo,,,#\n#700013,Roe,Al,,,#\n",
        "utf-8",
        "OrgDefinedId,Last Name,First Name,"
        "Homework Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator\n"
        "#700011,Doe,Jane,10,#\n#700012,Müller,Jo,0,#\n#700013,Roe,Al,,#\n",
        "Al Roe",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("lms", "sheet", "encoding", "filled", "absent"), GRADEBOOKS.values(), ids=GRADEBOOKS)
def test_the_upload_holds_the_students_and_this_assignment_alone(room, lms, sheet, encoding, filled, absent):
    printed = room.run(download(lms), gradebook=sheet.encode(encoding))
    assert (room.out / "gradebook.csv").read_text("utf-8" if encoding == "cp1252" else encoding) == filled
    assert f"no submission: {absent}" in printed
    assert "not in the gradebook: ghost" in printed.lower()


JANE = '"Doe, Jane",11,jd,A,'
SCALED = 'Identifier,Full name,Grade,Scale,Last modified (grade)\nParticipant 11,Jane Doe,,"Fail\nPass",-'
UNCLEAR = {
    "two columns": ("canvas", canvas_sheet(JANE, column="One (1),Two (2)", points="1,2"), "--column", "two", "2"),
    "another's marks": ("canvas", canvas_sheet(f"{JANE}61", column="Midterm (5)"), "--column", "Midterm", "1"),
    "a maximum of 1 or 1000": ("canvas", canvas_sheet(JANE, points='"1,000"'), "--maximum", "1000", "1000"),
    "no maximum": ("canvas", canvas_sheet(JANE, points="(read only)"), "--maximum", "4", "4"),
    "a scale": ("moodle", SCALED, "--scale", "0,50", "Pass"),
}


@pytest.mark.parametrize(("lms", "sheet", "option", "value", "mark"), UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_gradebook_names_the_option_that_settles_it(room, lms, sheet, option, value, mark):
    assert option in room.refusal(download(lms), gradebook=sheet)
    room.run(download(lms), option, value, gradebook=sheet)
    room.run()
    assert list(room.rows()[-1].values())[2 if lms == "moodle" else -1] == mark


def test_a_name_that_fits_two_rows_and_a_row_that_fits_two_submissions(room):
    sheet, files = canvas_sheet("Ann Lee,1,al1,,", "Ann Lee,2,al2,,"), {"Lee, Ann/a.ipynb": RIGHT, "al1/a.ipynb": WRONG}
    assert "row 3 (1) or row 4 (2) of the gradebook. Settle it with --roster" in room.refusal(files, gradebook=sheet)
    room.run(files, gradebook=sheet, roster='student,group\n2,"Lee, Ann"')
    assert room.uploaded("ID", "Homework (7)") == {"1": "0", "2": "1"}
    assert "--remove" in room.refusal({"1.ipynb": RIGHT})
    room.run({"1.ipynb": RIGHT}, "--remove", "al1")
    assert room.uploaded("ID", "Homework (7)") == {"1": "1", "2": "1"}


def test_a_mark_for_no_work_lapses_when_work_comes(room):
    room.run({"doejane_11_1_a.ipynb": RIGHT}, gradebook=canvas_sheet(JANE, "Bo,12,,,"), adjust="Bo,total,0.5,Oral")
    assert room.uploaded("ID", "Homework (7)") == {"11": "1", "12": "0.5"}
    assert room.column("name") == {"doejane_11": "Doe, Jane", "bo_12": "Bo"}
    room.run({"bo_12_2_a.ipynb": RIGHT})
    assert (room.scores()["bo_12"], "lapsed" in room.column("review")["bo_12"]) == (1, True)


def test_moodles_teams_go_by_the_group_column(room):
    teams = {"Team A_2_assignsubmission_file/a.ipynb": RIGHT, "Team B_3_assignsubmission_file/a.ipynb": WRONG}
    people = [(1, "Ann", "Team A"), (2, "Bo", "Team B"), (3, "Cy", "Team A"), (4, "Di", "Team B")]
    assert "participant 2 (Bo) or a team" in room.refusal(teams, gradebook=moodle_sheet(*(p[:2] for p in people)))
    room.run(teams, gradebook=moodle_sheet(*people), adjust="Team B,volume,0.5,<b>Close\nDi,total,0.75,Did most")
    assert room.uploaded("Full name", "Grade") == {"Ann": "1", "Bo": "0.5", "Cy": "1", "Di": "0.75"}
    assert room.uploaded("Full name", "Feedback comments")["Bo"].endswith("from 0. &lt;b&gt;Close")
    pages = {name.removesuffix("_assignsubmission_file/feedback.html"): page for name, page in room.feedback().items()}
    assert set(pages) == {"Ann_1", "Bo_2", "Cy_3", "Di_4"}
    assert [name for name, page in pages.items() if b"Did most" in page or b">Di<" in page] == ["Di_4"]


def test_a_roster_names_the_members_of_canvas_groups(room):
    roster = "Group;Student\nTeam_1;Ann\nTeam_1;cy\nTeam_2;4712"
    sheet = canvas_sheet("Ann,4711,,,", "Bo,4712,,,", "Cy Wu,2,cy,,")
    room.run({"team_1_4711_500_a.ipynb": WRONG, "team_2_4712_600_a.ipynb": WRONG}, roster=roster, gradebook=sheet)
    room.run({"team_1_2_700_a.ipynb": RIGHT}, adjust="Cy Wu,total,0.5,Absent often")  # Filed under its other member.
    assert room.uploaded("ID", "Homework (7)") == {"4711": "1", "4712": "0", "2": "0.5"}
    assert set(room.feedback()) == {"team_1_2_700_a.ipynb", "team_2_4712_600_a.ipynb"}
    assert b"Absent" not in room.feedback()["team_1_2_700_a.ipynb"]


def test_a_roster_needs_no_gradebook(room):
    room.run({"red/a.ipynb": RIGHT, "cy/a.ipynb": WRONG}, roster="student,group\nann,Red\nbo,Red\ncy,Blue\ndi,Blue")
    assert room.scores() == {"ann": 1, "bo": 1, "cy": 0, "di": 0}


def test_canvas_gets_a_file_of_its_attachments_kind(room):
    shouting = ipynb(volume_with("raise ValueError('``` <script>')"))
    room.run({"ann_1_5_my work.ipynb": shouting, "bo_2_6_all.zip": zipped({"a.ipynb": RIGHT})})
    files = room.feedback()
    book = nbformat.reads(files["ann_1_5_my work.ipynb"].decode(), as_version=4)
    nbformat.validate(book)
    assert "````text\nOn example 1, it raised ValueError: ``` <script>" in book.cells[1].source
    assert b"**1 / 1**" in unzipped(files["bo_2_6_all.zip"])["feedback.ipynb"]


def test_brightspace_gets_feedback_in_the_latest_attempts_folder(room):
    first, second = "1-7 - Ann - Dec 1, 2026 900 AM", "1-7 - Ann - Dec 1, 2026 1215 PM"
    room.run({f"{second}/a.ipynb": RIGHT, f"{first}/a.ipynb": WRONG, "index.html": b"<html>"})
    assert (room.scores(), list(room.feedback())) == ({"Ann_1": 1}, [f"{second}/feedback.html"])


@pytest.mark.parametrize(
    "sheet",
    [
        "student,check,score,comment\nmüllerjo_12,volume,0.5,Nearly <right>\ndoejane_11,total,0.9,\n".encode(),
        "Overrides;;;\r\n;;;\r\nComment; Score ;CHECK;Student\r\n"
        'Nearly <right>;0,5;Volume;"Müller, Jo"\r\n;;;\r\n;,9;TOTAL;11\r\n'.encode("cp1252"),
        "student\tcheck or total\tscore\tcomment\n12\tvolume\t0.50\tNearly <right>\ndoejane\ttotal\t.9".encode(
            "utf-16"
        ),
    ],
    ids=["clean", "German", "UTF-16"],
)
def test_adjustments_as_people_save_them(room, sheet):
    room.run(download("canvas"), adjust=sheet)
    assert room.scores() == {"doejane_11": 0.9, "müllerjo_12": 0.5, "ghost_19": 1}
    assert "Nearly &lt;right&gt;" in room.page("müllerjo_12")


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ("nobody,total,1,", "'nobody' is not among"),
        ("ghost,volume,2,", "from 0 to 1"),
        ("ghost,total,-1,", "from 0 to 1"),
        ("ghost,total,+1,", "not '+1'"),
        ("ghost,total,nan,", "not 'nan'"),
        ("ghost,total,,", "neither a score nor a comment"),
        ("ghost,volum,1,", "no check 'volum'"),
        ("ghost,total,0,5,good", "more cells than the header"),
        ("11,total,0,", "earlier row"),
    ],
)
def test_a_bad_adjustment_names_its_row(room, row, says):
    line = room.refusal(download("canvas"), adjust=f"doejane,total,1,\n\n{row}\n")
    assert "row 4" in line
    assert says in line
