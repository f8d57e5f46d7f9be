"""`grade package`: an autograder that carries this very grading code, and the assignment."""

from pathlib import Path

from ..core.files import matching, read_folder, write_file, zipped
from ..core.key import PublicKey
from ..core.layout import PACKAGE
from .bundle import ENGINE, RUNTIME_LIBRARIES, TEMPLATES, requirements
from .upgrade import open_assignment

GRADING_CODE = ("__init__.py", "platforms.py", "author/__init__.py", "author/upgrade.py", *ENGINE)


def package(root: Path, platform: str, out: Path) -> str:
    """Return what the instructor must set on the platform."""
    assignment = open_assignment(root)
    key, _ = assignment.keys()
    assignment.refuse_as_output(out)
    libraries = grading_requirements([*assignment.settings.libraries, *assignment.settings.notebook_libraries])
    scripts = read_folder(TEMPLATES / platform) | matching(read_folder(TEMPLATES), ("setup.sh", "get_python.py.txt"))
    files = {
        **{f"private/grader/{name}": code for name, code in matching(read_folder(PACKAGE), GRADING_CODE).items()},
        **{f"private/assignment/{name}": content for name, content in assignment.files.items()},
        # Git may have given them Windows' line ends, at which bash stumbles.
        **{name.removesuffix(".txt"): script.replace(b"\r\n", b"\n") for name, script in scripts.items()},
        "requirements.txt": "\n".join([*libraries, ""]).encode(),
    }
    write_file(out, zipped(files))
    return _on_written_questions(key)


def grading_requirements(libraries: list[str]) -> list[str]:
    """Of a machine that only grades."""
    return requirements((*RUNTIME_LIBRARIES, "matplotlib", "landlockpy"), libraries).decode().splitlines()


def _on_written_questions(key: PublicKey) -> str:
    if not key.outline or not key.outline.written:
        return ""
    listed = ", ".join(f"{question.id} (worth {question.points:g})" for question in key.outline.written)
    return f"The autograder leaves these out, so add them on the platform as questions marked by hand: {listed}."
