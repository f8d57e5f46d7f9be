"""`grade package`: an autograder that carries this very grading code, and the assignment."""

from pathlib import Path

from ..core.assignment import Assignment
from ..core.files import matching, read_folder, write_file, zipped
from ..core.layout import PACKAGE
from .bundle import TEMPLATES, requirements

GRADING_CODE = ("__init__.py", "api.py", "platforms.py", "core/*.py", "sandbox/*.py", "grading/*.py")


def package(root: Path, platform: str, out: Path) -> None:
    assignment = Assignment(root)
    assignment.keys()  # Refuses stale fixtures.
    assignment.refuse_as_output(out)
    files = {
        **{f"private/grader/{name}": code for name, code in matching(read_folder(PACKAGE), GRADING_CODE).items()},
        **{f"private/assignment/{name}": content for name, content in assignment.files.items()},
        **read_folder(TEMPLATES / platform),
        "setup.sh": (TEMPLATES / "setup.sh").read_bytes(),
        "requirements.txt": requirements(
            ("numpy", "msgspec", "landlockpy", "pyseccomp"), assignment.settings.libraries
        ),
    }
    write_file(out, zipped(files))
