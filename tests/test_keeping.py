"""A class is a record that only grows."""

import os
import shutil
import signal
import subprocess
import sys
import time

from hypothesis import given, settings
from hypothesis import strategies as st

from classroom import RIGHT, WRONG, Classroom
from kit import GRADE, edit, refusal, run, write
from small import OPENING, VOLUME, WRONG_VOLUME, Small, a_check, answer, cubes, ipynb


def test_downloads_add_up_and_an_older_one_displaces_nothing(room):
    room.run({"ann_11_5_a.ipynb": WRONG, "bo_12_2_a.ipynb": RIGHT})
    printed = room.run({"ann_11_1_a.ipynb": RIGHT, "cy_13_3_a.ipynb": RIGHT})
    assert "Layout: Canvas. 2 in this download, with 1 new students and 2 new attempts." in printed
    assert "still counts, for: ann_11" in printed
    room.run({"bolee_12_9_a.ipynb": WRONG})  # A changed name.
    assert room.scores() == {"ann_11": 0, "bo_12": 0, "cy_13": 1}


def test_downloads_with_no_times_go_by_file_dates_and_a_doubt_is_told(room, tmp_path):
    def add(name, content, saved):
        os.utime(write(tmp_path / name, {"ann.ipynb": content}) / "ann.ipynb", (saved, saved))
        room.run(None, tmp_path / name)
        return room.scores()["ann"], room.column("review").get("ann", "")

    assert add("first", WRONG, 2e9) == (0, "")
    assert add("second", RIGHT, 2e9 + 9) == (1, "")
    assert add("first again", WRONG, 2e9 + 99) == (1, "")
    score, review = add("older", ipynb("1", WRONG_VOLUME), 1e9)
    assert (score, "older file dates" in review) == (1, True)
    score, review = add("worse", ipynb("2", WRONG_VOLUME), 2e9 + 999)
    assert (score, "earlier download scored 1" in review) == (0, True)


def test_what_is_stored_is_regraded_with_the_assignment_that_it_remembers(tmp_path):
    room = Classroom(tmp_path / "term", cubes(tmp_path / "term"))
    room.run({"ann.ipynb": RIGHT}, adjust="ann,total,,Good")
    term = (tmp_path / "term").rename(tmp_path / "moved")
    edit(term / "homework/reference/checks.py", "points=1", "points=3")
    edit(term / "homework/reference/assignment.toml", "Homework", "Volumes")
    run("build", cwd=term / "homework/reference")
    assert "Moved: ann, from 1 to 3" in run("class", "--out", term / "graded").stdout
    assert "Good" in (term / "graded/feedback/ann.html").read_text()
    (term / "homework").rename(tmp_path / "elsewhere")
    assert "is gone" in refusal("class", "--out", term / "graded")
    run("class", "--out", term / "graded", "--assignment", tmp_path / "elsewhere")


def test_another_assignment_is_refused(room, tmp_path):
    room.run({"ann.ipynb": RIGHT}, adjust="ann,total,0.5,")
    room.homework = cubes(tmp_path / "second")
    edit(room.homework.root / "reference/assignment.toml", "Homework", "Homework 2")
    room.homework.built()
    assert "--same-assignment" in room.refusal({"bo.ipynb": RIGHT})
    assert room.scores() == {"ann": 0.5}
    room.run(None, "--same-assignment")


def test_decisions_add_up_can_be_undone_and_are_not_repeated(room):
    room.run({"ann.ipynb": WRONG, "bo.ipynb": WRONG}, "--by", "Marker A", adjust="ann,volume,0.5,Close")
    room.run(adjust="bo,total,0.25,\nann,volume,,See me")
    room.run(adjust="ann,volume,0.75,Closer")
    assert "Saved 0 decisions" in room.run(adjust="ann,volume,0.5,Close")
    assert room.scores() == {"ann": 0.75, "bo": 0.25}
    room.run(None, "--undo", "4", "--undo", "2")
    assert room.scores() == {"ann": 0.5, "bo": 0}
    assert room.column("comment") == {"ann": "volume: Your instructor changed this score from 0. Close See me"}
    log = room.rows("decisions.csv")
    assert [row["state"] for row in log] == ["stands", "undone", "stands", "undone", "undoes 4", "undoes 2"]
    assert (log[0]["who"], log[0]["when"][:4]) == ("Marker A", time.strftime("%Y"))
    assert "no decision 9" in room.refusal(None, "--undo", "9")


def test_a_decision_lapses_with_the_work_that_it_was_about(tmp_path):
    inputs = "{'side': 2.5}", "{'side': rng.normal()}"
    cells = [answer("def volume(side):", "return side ** 3"), answer("def face(side):", "return side ** 2")]
    room = Classroom(tmp_path, Small(tmp_path, cells, [a_check(name, *inputs) for name in ("volume", "face")]).built())
    decisions = "ann_1,volume,0.5,Close\nbo_2,volume,0.5,\ncy_3,total,1.5,"
    room.run({f"{name}_1{n}_a.ipynb": WRONG for n, name in enumerate(("ann_1", "bo_2", "cy_3"))}, adjust=decisions)
    edit(room.homework.root / "reference/checks.py", "2.5", "3.5")
    room.homework.built()
    with_face = ipynb(OPENING, WRONG_VOLUME, "def face(side):\n    return side * side")
    room.run(
        {"ann_1_20_a.ipynb": RIGHT, "bo_2_21_a.ipynb": with_face, "cy_3_22_b.ipynb": WRONG + b" "}, adjust=decisions
    )
    assert room.scores() == {"ann_1": 1, "bo_2": 1.5, "cy_3": 1.5}
    (review,) = room.column("review").values()
    assert 'lapsed: decision 1, volume = 0.5 "Close"' in review
    assert "Close" not in room.page("ann_1")
    room.run(adjust="ann_1,review,,")
    assert room.column("review") == {}


def test_only_an_explicit_act_removes_a_student(room):
    both = {"ann.ipynb": RIGHT, "test.ipynb": WRONG}
    room.run(both)
    assert "--undo 1" in room.run(None, "--remove", "Test")
    room.run(both)
    assert room.scores() == {"ann": 1}
    assert [page.name for page in room.out.glob("feedback/*")] == ["ann.html"]
    room.run(None, "--undo", "1")
    assert room.scores() == {"ann": 1, "test": 0}


def test_a_slip_in_a_sheet_stores_nothing(room):
    room.run({"ann.ipynb": RIGHT})
    assert "row 3" in room.refusal({"bo.ipynb": RIGHT}, adjust="ann,total,0,\nnobody,total,1,")
    room.run()
    assert room.scores() == {"ann": 1}


def test_runs_at_once_lose_nothing(room):
    commands = [room.words({f"s{n}.ipynb": WRONG}, adjust=f"s{n},total,0.{n},") for n in range(1, 5)]
    runs = [subprocess.Popen([GRADE, *words], stdout=subprocess.DEVNULL) for words in commands]
    assert [one.wait(120) for one in runs] == [0] * 4
    assert room.scores() == {f"s{n}": n / 10 for n in range(1, 5)}


def test_a_sheet_that_excel_holds_open_is_named(room):
    room.run({"ann.ipynb": RIGHT})
    # As Windows answers.
    script = """import pathlib, grader.cli
replace = pathlib.Path.replace
def refusing(self, target):
    if target.name == "grades.csv":
        raise PermissionError(13, "Access is denied")
    return replace(self, target)
pathlib.Path.replace = refusing
grader.cli.main()"""
    line = refusal(*room.words(adjust="ann,total,0.5,"), command=(sys.executable, "-c", script))
    assert "grades.csv cannot be replaced. Is it open in Excel?" in line
    room.run()
    assert room.scores() == {"ann": 0.5}


def test_what_most_of_a_class_fails_is_said_first(room):
    assert room.run({"a.ipynb": WRONG, "b.ipynb": WRONG}).startswith("All 2 submissions score 0")
    assert room.run({"c.ipynb": RIGHT}).startswith("Most of the class, 2 of 3, fails `volume`")
    assert "fails <code>volume</code>" in (room.out / "index.html").read_text()
    assert room.run({"d.ipynb": RIGHT}).startswith("Layout")


STUDENTS = st.sampled_from(["ann_1", "bo_2", "cy_3"])
ACTS = st.one_of(
    st.tuples(st.just("download"), st.dictionaries(STUDENTS, st.integers(1, 4), min_size=1)),
    st.tuples(
        st.just("adjust"), st.tuples(STUDENTS, st.sampled_from(["total", "volume"]), st.sampled_from([0.25, 0.5]))
    ),
    st.tuples(st.just("undo"), st.integers(0, 9)),
    st.tuples(st.just("rebuild"), st.integers(1, 3)),
)


class Model:
    """Attempt n of any student is right if n is even."""

    def __init__(self):
        self.latest, self.decisions, self.undone, self.points = {}, [], set(), 1

    def apply(self, kind, what):
        if kind == "download":
            self.latest |= {student: max(attempt, self.latest.get(student, 0)) for student, attempt in what.items()}
        elif kind == "adjust" and what not in (decision[0] for decision in self.decisions):
            self.decisions.append((what, self.latest[what[0]]))
        elif kind == "undo" and what not in self.undone:
            self.undone.add(what)
            self.decisions.append((None, None))

    def made(self):
        return [number for number, (what, _) in enumerate(self.decisions, 1) if what]

    def scores(self):
        found = {}
        for student, attempt in self.latest.items():
            kept = [self.decisions[number - 1] for number in self.made() if number not in self.undone]
            given = {subject: score for (who, subject, score), on in kept if (who, on) == (student, attempt)}
            found[student] = given.get("total", given.get("volume", 0 if attempt % 2 else self.points))
        return found


@settings(max_examples=10)
@given(st.lists(st.tuples(ACTS, st.none() | st.floats(0.1, 0.7)), min_size=5, max_size=8))
def test_any_history_gives_the_models_grades(cube, tmp_path_factory, history):
    folder = tmp_path_factory.mktemp("history")
    room, model = Classroom(folder, Small(folder, [], [])), Model()
    shutil.copytree(cube.root, room.homework.root, dirs_exist_ok=True)
    for (kind, what), killed_after in [(("download", {"ann_1": 1}), None), *history]:
        if kind == "download":
            files = {
                f"{student}_{student[-1]}{n}_a.ipynb": ipynb(f"{WRONG_VOLUME if n % 2 else VOLUME}  # Attempt {n}")
                for student, n in what.items()
            }
            words = room.words(files)
        elif kind == "adjust" and what[0] in model.latest:
            words = room.words(adjust="{},{},{},".format(*what))
        elif kind == "undo" and model.made():
            what = model.made()[what % len(model.made())]
            words = room.words(None, "--undo", str(what))
        elif kind == "rebuild":
            edit(room.homework.root / "reference/checks.py", f"points={model.points}", f"points={what}")
            room.homework.built()
            model.points, words = what, room.words()
        else:
            continue
        before = model.scores()
        model.apply(kind, what)
        if killed_after:
            process = subprocess.Popen([GRADE, *words], stdout=subprocess.DEVNULL, start_new_session=True)
            time.sleep(killed_after)
            os.killpg(process.pid, signal.SIGKILL)
            was_reported = process.wait() == 0
            room.run()
            assert room.scores() == model.scores() or (room.scores() == before and not was_reported)
        run(*words)
        assert room.scores() == model.scores()


def test_a_damaged_store_is_not_started_afresh(room):
    room.run({"ann.ipynb": RIGHT})
    (room.out / ".state/class.sqlite").write_bytes(b"not a database" * 99)
    assert "Restore it from a backup" in room.refusal({"bo.ipynb": RIGHT})
    assert room.scores() == {"ann": 1}
