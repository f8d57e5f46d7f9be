"""Lateness is that of the work that is graded."""

import pytest

from classroom import RIGHT, WRONG, Classroom, moodle_sheet
from small import cubes

POLICY = "[late]\ndue = 2026-12-01T12:00:00\ngrace_minutes = 15\npercent = 5\npercent_per_day = 10\nmost_percent = 40"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    return cubes(tmp_path_factory.mktemp("strict"), settings=POLICY)


@pytest.fixture
def room(strict, tmp_path):
    return Classroom(tmp_path, strict)


def at(student, time, file="a.ipynb"):
    return f"HW_{student}_attempt_2026-12-{time}-00_{file}"


def test_grace_days_the_cap_and_a_students_own_due_date(room):
    times = {"grace": "01-12-15", "day": "01-12-16", "days": "02-12-01", "cap": "09-00-00", "own": "05-23-00"}
    files = {at(student, time): RIGHT for student, time in times.items()} | {at("waived", "09-00-00"): RIGHT}
    room.run(files, adjust="own,due,2026-12-05,Ill\nwaived,late,0,\nday,late,,No extension")
    assert room.scores() == {"grace": 1, "day": 0.85, "days": 0.75, "cap": 0.6, "own": 1, "waived": 1}
    assert room.column("late") == {"day": "15%", "days": "25%", "cap": "40%", "waived": "0%"}
    assert "more than one" in room.refusal(adjust="own,due,05/12/2026,")


def test_only_new_work_is_late(room):
    on_time, late = "01-09-00", "01-18-00"
    files = {at(student, on_time): RIGHT for student in ("copy", "notes", "damaged")} | {at("mended", on_time): WRONG}
    files |= {
        at("copy", late, "b.ipynb"): RIGHT + b"\n",
        at("notes", late, "a.pdf"): b"%PDF",
        at("damaged", late): b"{",
    }
    room.run(files | {at("mended", late): RIGHT})
    assert room.scores() == {"copy": 1, "notes": 1, "damaged": 1, "mended": 0.85}


def test_canvas_says_only_that_work_is_late(room):
    room.run({"ann_1_1_a.ipynb": RIGHT})
    printed = room.run({"ann_LATE_1_2_a.ipynb": RIGHT, "bo_LATE_2_3_a.ipynb": RIGHT})
    assert "it will deduct again" in printed
    assert room.scores() == {"ann_1": 1, "bo_2": 0.85}
    assert room.column("review") == {"bo_2": "It is marked late, but not how late. It counts as one day."}


def test_moodles_times_and_drafts_come_from_its_worksheet(room):
    early, late = "Tuesday, 1 December 2026, 9:00 AM", "Wednesday, 2 December 2026, 1:30 PM"
    people = [
        (1, "Ann", "", "Submitted for grading", early),
        (2, "Bo", "", "Submitted for grading - 1 day 1 hour late", late),
        (3, "Cy", "", "Draft (not submitted)", early),
        (4, "Di", "", "Submitted for grading - Extension granted until: Friday, 4 December 2026, 12:00 PM", late),
    ]
    files = {f"{name}_{number}_assignsubmission_file/a.ipynb": RIGHT for number, name, *_ in people}
    assert "No late penalty could be worked out for 4" in room.run(files)
    room.run(gradebook=moodle_sheet(*people))
    people[0] = (1, "Ann", "", *people[1][3:])  # The same files, handed in again.
    room.run(files, gradebook=moodle_sheet(*people))
    assert room.scores() == {"Ann_1": 1, "Bo_2": 0.75, "Cy_3": 1, "Di_4": 1}
    assert room.column("review") == {"Cy_3": "It is a draft, which was never submitted."}
