"""The `grade` command. Each command imports its flow only when it runs, which keeps the others quick to start."""

import argparse
import gc
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .core.errors import GradekitError, command_line
from .core.layout import locate


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None, example: str) -> None:
        super().__init__(
            f"grade {command}".strip(),
            description=description,
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if command not in ("new", "import", "review"):
            self.add_argument(
                "--assignment", metavar="DIR", help="the assignment (default: the one you are in, or the one shipped)"
            )

    def add_confinement(self, *, offers_container: bool = True) -> None:
        add = self.add_mutually_exclusive_group().add_argument
        add("--unconfined", action="store_true", help="run student code with your own rights")
        if offers_container:
            default = "the default where it cannot be confined otherwise; GRADEKIT_BASE_IMAGE names the image's base"
            add("--container", action="store_true", help=f"run it in Docker or Podman ({default})")

    def error(self, message: str) -> NoReturn:
        raise GradekitError(f"{message} (see `{self.prog} --help`)")


def grade_one(words: list[str]) -> NoReturn:
    """Grade one student's notebook, results, or both."""
    listing = "".join(f"\n  grade {name:<8} {command.__doc__}" for name, command in COMMANDS.items())
    parser = Parser("", f"{grade_one.__doc__}\n\nother commands:{listing}", "grade submission.ipynb results.zip")
    parser.add_argument("files", nargs="+", metavar="FILE", help="a notebook, a zip or a folder, in any order")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_confinement()
    arguments = parser.parse_intermixed_args(words)
    from .api import grade

    gc.disable()  # The process ends after one grade, so collecting garbage would only cost time.
    confinement = {"unconfined": arguments.unconfined, "container": arguments.container}
    report = grade(*arguments.files, assignment=locate(arguments.assignment), **confinement)
    print(report.to_json() if arguments.json else report)
    sys.stdout.flush()
    os._exit(0)  # The sandbox is already closed. Python's own shutdown, with NumPy loaded, would add 5% to the wait.


def grade_class(words: list[str]) -> int:
    """Grade a class, and write its grades, feedback and report."""
    parser = Parser("class", grade_class.__doc__, "grade class submissions.zip --out graded --gradebook canvas.csv")
    add = parser.add_argument
    add("submissions", type=Path, nargs="?", help="an LMS download or a folder, to add to the class (default: none)")
    add("--out", type=Path, required=True, metavar="DIR", help="the class; later runs add to it")
    add("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")
    parser.add_confinement()
    add = parser.add_argument_group("sheets").add_argument
    add("--gradebook", type=Path, metavar="FILE", help="the LMS's sheet, to be filled in")
    add("--roster", type=Path, metavar="FILE", help="a CSV of who is in which group: student, group")
    add(
        "--with-unmarked", action="store_true", help="fill it in for students with unmarked answers too, as 0 for those"
    )
    add = parser.add_argument_group("decisions").add_argument
    add("--adjust", type=Path, metavar="FILE", help="a CSV of decisions to add: student, check, score, comment")
    add("--undo", type=int, action="append", default=[], metavar="N", help="take back a decision of decisions.csv")
    add("--remove", action="append", default=[], metavar="STUDENT", help="take a student out of the class")
    add("--by", default="", metavar="NAME", help="who is deciding (default: your login)")
    add = parser.add_argument_group("when a run stops to ask").add_argument
    add("--layout", default="", help="canvas, canvas-groups, moodle, blackboard, brightspace, folders or flat")
    add("--lms-title", default="", metavar="TITLE", help="what the names in a Blackboard download begin with")
    add("--column", default="", metavar="HEADER", help="the gradebook's column for this assignment")
    add("--maximum", type=_positive, metavar="POINTS", help="what that column is out of")
    add(
        "--scale",
        type=_percentages,
        default=[],
        metavar="0,50,80",
        help="the least percentage for each label of a scale",
    )
    add("--same-assignment", action="store_true", help="the assignment is the one that the class was graded with")
    arguments = parser.parse_args(words)
    from .course.run import Options, grade_course

    return 0 if grade_course(Options(**vars(arguments)), print) else 2


def review(words: list[str]) -> int:
    """Mark and review a graded class in your browser."""
    parser = Parser("review", review.__doc__, "grade review graded")
    add = parser.add_argument
    add("out", type=Path, metavar="OUT", help="the folder that `grade class` wrote")
    add("--port", type=_port, metavar="N", help="default: 8642, or any that is free")
    add("--host", default="127.0.0.1", help="listen here, for markers on other machines (default: this one alone)")
    add("--no-browser", action="store_true", help="only print the address")
    parser.add_confinement(offers_container=False)
    arguments = parser.parse_args(words)
    from .web.serving import serve

    serve(**vars(arguments))
    return 0


def _port(text: str) -> int:
    if not 0 <= (number := int(text)) < 2**16:
        raise ValueError(text)
    return number


def _positive(text: str) -> float:
    if not 0 < (number := float(text)) < float("inf"):
        raise ValueError(text)
    return number


def _percentages(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def build(words: list[str]) -> int:
    """Make the fixtures and both notebooks from the reference."""
    parser = Parser("build", build.__doc__, "grade build --assignment my-assignment")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit 1 if a file has drifted")
    parser.add_argument("--force", action="store_true", help="rerun the slow steps even if their code is unchanged")
    arguments = parser.parse_args(words)
    from .author.build import build as run

    changed = run(locate(arguments.assignment), check=arguments.check, force=arguments.force, say=print)
    verb = "drifted" if arguments.check else "updated"
    for name in changed:
        print(f"{verb}: {name}")
    if not changed:
        print("Up to date.")
    return 1 if arguments.check and changed else 0


def audit(words: list[str]) -> int:
    """Prove that the checks fail wrong answers and pass right ones."""
    arguments = Parser("audit", audit.__doc__, "grade audit --assignment my-assignment").parse_args(words)
    from .author.audit import audit as run

    return 0 if run(locate(arguments.assignment), print) else 1


def release(words: list[str]) -> int:
    """Write the students' bundle."""
    parser = Parser("release", release.__doc__, "grade release --out bundle.zip")
    parser.add_argument("--out", type=Path, required=True, help="a folder, or a name that ends in .zip")
    parser.add_argument("--skip-run", action="store_true", help="do not run the whole solution first")
    arguments = parser.parse_args(words)
    from .author.release import release as run

    title = run(locate(arguments.assignment), arguments.out, skip_run=arguments.skip_run)
    print(f"Wrote {arguments.out}: {title}, with no solution text and no hidden input.")
    return 0


def package(words: list[str]) -> int:
    """Write an autograder for Gradescope or Coursera."""
    parser = Parser("package", package.__doc__, "grade package gradescope --out autograder.zip")
    parser.add_argument("platform", choices=["gradescope", "coursera"])
    parser.add_argument("--out", type=Path, required=True, metavar="X.zip", help="the zip to upload")
    arguments = parser.parse_args(words)
    from .author.package import package as run

    advice = run(locate(arguments.assignment), arguments.platform, arguments.out)
    print(f"Wrote {arguments.out}. It holds the solution, so keep it from students. {advice}".strip())
    return 0


def new(words: list[str]) -> int:
    """Start another assignment."""
    parser = Parser("new", new.__doc__, "grade new my-assignment")
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--with-checks", action="store_true", help="start from one with a checks.py and an experiment")
    arguments = parser.parse_args(words)
    folder = arguments.folder
    from .author.new import new as run

    run(folder, print, with_checks=arguments.with_checks)
    rebuild = command_line("grade", "build", "--assignment", folder)
    print(f"Wrote and built {folder}. Edit the files in {folder / 'reference'}, then: {rebuild}")
    return 0


def import_source(words: list[str]) -> int:
    """Make an assignment of an nbgrader or Otter source notebook."""
    parser = Parser("import", import_source.__doc__, "grade import source/ps1/problem1.ipynb ps1")
    parser.add_argument("source", type=Path, metavar="SOURCE.ipynb", help="the instructor's version")
    parser.add_argument("folder", type=Path, metavar="DIR")
    arguments = parser.parse_args(words)
    from .author.importing import import_source as run

    run(arguments.source, arguments.folder, print)
    print(f"\nWrote and built {arguments.folder}. Its source is now {arguments.folder / 'reference/notebook.ipynb'}.")
    return 0


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    "class": grade_class,
    "review": review,
    "new": new,
    "import": import_source,
    "build": build,
    "audit": audit,
    "release": release,
    "package": package,
}


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting more threads costs more time than they save.
    words = sys.argv[1:]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if len(words) > 2 and words[0] == "--assignment" and words[2] in COMMANDS:
        words = words[2:] + words[:2]  # `grade --assignment DIR build` means `grade build --assignment DIR`.
    try:
        sys.exit(COMMANDS[words[0]](words[1:]) if words and words[0] in COMMANDS else grade_one(words))
    except KeyboardInterrupt:
        print("grade: interrupted", file=sys.stderr)
        sys.exit(130)
    except (GradekitError, OSError) as error:
        from .core.report import printable

        print(f"grade: {printable(str(error), 1000)}", file=sys.stderr)
        sys.exit(2)
    except Exception:  # A bug of ours must not pass for drift or a failed audit, which exit 1.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
