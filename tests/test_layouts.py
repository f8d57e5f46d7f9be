"""Each file goes to the right student, or the run stops with both readings."""

import pytest

from classroom import RIGHT, WRONG, canvas_sheet
from small import ipynb

BLACKBOARD = "{}_attempt_2026-11-30-09-00-00_a.ipynb"
OTHER = ipynb("def area(r):\n    return r")

# The first file is right and the others wrong.
CLEAR = {
    "a number that leads a file's name": (["ann_11_501_1_a.ipynb", "bo_12_502_1_a.ipynb"], ["ann_11", "bo_12"]),
    "a year that leads one": (
        ["ann_11_501_2026_a.ipynb", "bo_12_502_a.ipynb", "cy_13_503_a.ipynb"],
        ["ann_11", "bo_12", "cy_13"],
    ),
    "a late group": (["team_1_LATE_4711_500_a.ipynb", "team_2_4712_600_a.ipynb"], ["team_1_4711", "team_2_4712"]),
    "anonymous": (["anon_aB3_5_a.ipynb", "LATE_anon_x9_6_a.ipynb"], ["anon_aB3", "anon_x9"]),
    "a title with a number": ([BLACKBOARD.format(f"HW_2_{n}") for n in ("j_smith", "lee")], ["j_smith", "lee"]),
    "Brightspace, older": (["1-7 - Al Lee-Kim - Nov 30, 2026 900 AM - a - b.ipynb"], ["Al Lee-Kim_1"]),
    "one student's nested folder": (["cy/week2/a.ipynb"], ["cy"]),
    "a wrapped class": (["term/hw/ann/a.ipynb", "term/hw/bo/a.ipynb"], ["ann", "bo"]),
    "a browser's copy": (["ann (1).ipynb", "ann.ipynb"], ["ann"]),
    "one name that only looks like Canvas's": (["a_1_2_x.ipynb", "bo.ipynb", "cy.ipynb"], ["a_1_2_x", "bo", "cy"]),
}


def download(names):
    return {name: WRONG if place else RIGHT for place, name in enumerate(names)}


def scored(students):
    return {student: 0 if place else 1 for place, student in enumerate(students)}


@pytest.mark.parametrize(("names", "students"), CLEAR.values(), ids=CLEAR)
def test_a_clear_download(room, names, students):
    room.run(download(names))
    assert room.scores() == scored(students)


UNCLEAR = {
    "groups with numbers": (
        ["team_1_4711_500_a.ipynb", "team_2_4712_600_a.ipynb"],
        ["--layout", "canvas-groups"],
        ["team_1_4711", "team_2_4712"],
    ),
    "flat names with numbers": (
        ["hw_2_701_ann.ipynb", "hw_2_702_bo.ipynb"],
        ["--layout", "flat"],
        ["hw_2_701_ann", "hw_2_702_bo"],
    ),
    "a username with an underscore": ([BLACKBOARD.format("HW_j_smith")], ["--lms-title", "HW"], ["j_smith"]),
    "usernames that begin alike": (
        [BLACKBOARD.format(f"HW_s_{n}") for n in (1, 2, 3)],
        ["--lms-title", "HW"],
        ["s_1", "s_2", "s_3"],
    ),
    "a stray notebook": (["Ann_1_assignsubmission_file/a.ipynb", "bo.ipynb"], ["--layout", "moodle"], ["Ann_1"]),
    "a folder of two notebooks": (["cy/a.ipynb", "cy/scratch.ipynb"], ["--layout", "folders"], ["cy"]),
}


@pytest.mark.parametrize(("names", "option", "students"), UNCLEAR.values(), ids=UNCLEAR)
def test_an_unclear_download_names_the_option_that_settles_it(room, names, option, students):
    assert " ".join(option) in room.refusal(download(names)).replace("'", "")
    assert not (room.out / "grades.csv").exists()
    room.run(download(names), *option)
    assert room.scores() == scored(students)


def test_a_gradebook_or_an_earlier_download_settles_a_reading(room):
    sheet = canvas_sheet("Ann,4711,,,", "Bo,4712,,,", "Cy,2,,,")
    printed = room.run(download(UNCLEAR["groups with numbers"][0]), gradebook=sheet)
    assert room.uploaded("ID", "Homework (7)") == {"4711": "1", "4712": "0"}
    assert "team_1_4711 went to Ann alone" in printed
    room.out = room.folder / "second"
    room.run(download([BLACKBOARD.format(name) for name in ("HW_ann", "HW_bo")]))
    room.run({BLACKBOARD.format("HW_j_smith"): RIGHT})
    assert room.scores() == {"ann": 1, "bo": 0, "j_smith": 1}
    assert "another assignment's download" in room.refusal({BLACKBOARD.format("Quiz_ann"): WRONG})


def test_of_several_notebooks_the_best_of_this_assignment_counts(room):
    room.run(
        {
            "ann_1_11_a.ipynb": RIGHT,
            "ann_1_12_a-Copy1.ipynb": WRONG,
            "bo_2_13_z.ipynb": WRONG,
            "bo_2_14_mine.ipynb": RIGHT,
            "cy_3_15_a.ipynb": RIGHT,
            "cy_3_16_last week.ipynb": OTHER,
            "di_4_17_a.ipynb": RIGHT,
        }
    )
    room.run({"di_4_18_a-1.ipynb": RIGHT[:99]})
    assert set(room.scores().values()) == {1}
    assert set(room.column("review")) == {"ann_1", "bo_2", "di_4"}
    assert "Graded: mine.ipynb" in room.page("bo_2")
    assert "The later a-1.ipynb is damaged, so it was passed over for a.ipynb." in room.page("di_4")
