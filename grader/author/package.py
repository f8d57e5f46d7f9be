"""`grade package`: an autograder that carries this very grading code, and the assignment."""

from pathlib import Path

from ..core.files import matching, read_folder, write_file, zipped
from ..core.layout import PACKAGE
from .bundle import ENGINE, RUNTIME_LIBRARIES, TEMPLATES, requirements
from .upgrade import open_assignment

GRADING_CODE = ("__init__.py", "api.py", "platforms.py", "author/__init__.py", "author/upgrade.py", *ENGINE)


def package(root: Path, platform: str, out: Path) -> None:
    assignment = open_assignment(root)
    assignment.keys()  # Refuses stale fixtures.
    assignment.refuse_as_output(out)
    files = {
        **{f"private/grader/{name}": code for name, code in matching(read_folder(PACKAGE), GRADING_CODE).items()},
        **{f"private/assignment/{name}": content for name, content in assignment.files.items()},
        **read_folder(TEMPLATES / platform),
        "setup.sh": (TEMPLATES / "setup.sh").read_bytes(),
        "requirements.txt": requirements(
            (*RUNTIME_LIBRARIES, "landlockpy", "pyseccomp"), assignment.settings.libraries
        ),
    }
    write_file(out, zipped(files))
