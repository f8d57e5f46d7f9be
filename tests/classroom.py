"""A class of the one-point `cube` assignment, as a teaching assistant works with it."""

import csv
import tempfile
from pathlib import Path

from grader.core.files import unzipped, zipped
from kit import refusal, run, scores, table, write
from small import OPENING, VOLUME, WRONG_VOLUME, ipynb

RIGHT, WRONG = ipynb(OPENING, VOLUME), ipynb(OPENING, WRONG_VOLUME)


class Classroom:
    def __init__(self, folder, homework):
        self.folder, self.homework, self.out = folder, homework, folder / "graded"

    def words(self, files=None, *options, **sheets):
        """`files` become a zip with no dates, and each sheet a file for the option of its name."""
        place = Path(tempfile.mkdtemp(dir=self.folder))
        words = ["class", "--out", self.out, "--assignment", self.homework.root, *options]
        if files:
            words.append(write(place, {"download.zip": zipped(files)}) / "download.zip")
        for option, content in sheets.items():
            if option == "adjust" and isinstance(content, str):
                content = f"student,check,score,comment\n{content}"
            words += [f"--{option}", write(place, {f"{option}.csv": content}) / f"{option}.csv"]
        return words

    def run(self, *words, **sheets):
        return run(*self.words(*words, **sheets)).stdout

    def refusal(self, *words, **sheets):
        return refusal(*self.words(*words, **sheets))

    def scores(self):
        return scores(self.out)

    def column(self, name):
        return {student: row[name] for student, row in table(self.out).items() if row[name]}

    def rows(self, name="gradebook.csv"):
        with (self.out / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def uploaded(self, who, column):
        return {row[who]: row[column] for row in self.rows() if row[who] and row[column]}

    def feedback(self):
        return unzipped((self.out / "feedback.zip").read_bytes())

    def page(self, slug):
        return (self.out / f"feedback/{slug}.html").read_text()


def canvas_sheet(*rows, column="Homework (7)", points="1"):
    return "\n".join([f"Student,ID,SIS Login ID,Section,{column}", f"Points Possible,,,,{points}", *rows])


def moodle_sheet(*people):
    """Each is a number and a name, then perhaps a group, a status and a time."""
    header = "Identifier,Full name,Group,Status,Last modified (submission),Grade,Maximum Grade"
    rows = [f"{header},Last modified (grade),Feedback comments"]
    for person in people:
        number, name, group, status, time = (*person, *("", "Submitted for grading", "-")[len(person) - 2 :])
        rows.append(f'Participant {number},{name},{group},"{status}","{time}",,1.00,-,')
    return "\n".join(rows)
