"""Finds Docker or Podman, and builds the image in which an assignment is graded."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ..author.package import GRADING_CODE, grading_requirements
from ..core.errors import GradekitError
from ..core.files import Files, digest, matching, read_folder, write_folder
from ..core.layout import PACKAGE
from ..core.requirements import distribution_name, installed_version
from ..core.settings import Settings
from ..sandbox.fork import NoConfinement

ENGINES = ("docker", "podman")
PIP_SETTINGS = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST")
# The libraries come first, so that a new version of gradekit reuses their layer. It holds nothing of the assignment.
CONTAINERFILE = """FROM {base}
USER 0
{arguments}
COPY requirements.txt /
RUN python3 -m venv /venv && /venv/bin/pip install --no-cache-dir -r /requirements.txt \\
    && /venv/bin/python -c "import matplotlib.pyplot"
COPY grader /gradekit/grader
RUN /venv/bin/python -m compileall -q /gradekit
WORKDIR /gradekit
ENTRYPOINT ["/venv/bin/python", "-c", "from grader.course.contained import main; main()"]
CMD []
"""


def find_engine(why: str) -> list[str]:
    """Its command. `why` says what keeps student code from being confined in another way."""
    named = os.environ.get("GRADEKIT_ENGINE")
    commands = [shlex.split(named, posix=os.name != "nt")] if named else [[engine] for engine in ENGINES]
    installed = [command for command in commands if shutil.which(command[0])]
    for command in installed:
        with suppress(subprocess.TimeoutExpired):
            if _succeeds([*command, "info"], timeout=60):
                return command
    state = f"{installed[0][0]} is installed, but does not answer. Start it" if installed else "Install one"
    raise NoConfinement(
        f"{why}, and no container engine is running. {state}: Docker Desktop or Podman will do. On Windows, gradekit "
        "also works as it is inside WSL2. Or pass --unconfined if you trust the submissions"
    )


def built_image(engine: list[str], settings: Settings) -> str:
    """Return its name, which follows from all that is in it."""
    files = _context(settings)
    name = f"localhost/gradekit:{digest(*(part for file in sorted(files.items()) for part in file))[:16]}"
    if _succeeds([*engine, "image", "inspect", name]):
        return name
    print(f"grade: building {name} with {engine[0]}. This is done once, and needs the network.", file=sys.stderr)
    mirrors = [word for setting in PIP_SETTINGS if setting in os.environ for word in ("--build-arg", setting)]
    with tempfile.TemporaryDirectory(prefix="gradekit-") as folder:
        write_folder(Path(folder), files)
        command = [*engine, "build", "--force-rm", "--tag", name, *mirrors, folder]
        if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2, check=False).returncode:
            mend = "GRADEKIT_BASE_IMAGE names another base, and PIP_INDEX_URL a mirror"
            raise GradekitError(f"{engine[0]} could not build the image: see above. {mend}")
    return name


def _context(settings: Settings) -> Files:
    base = os.environ.get("GRADEKIT_BASE_IMAGE") or f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"
    code = matching(read_folder(PACKAGE), (*GRADING_CODE, "course/*.py"))
    wanted = grading_requirements([*settings.libraries, *filter(installed_version, settings.notebook_libraries)])
    # The keys were made with the versions that are here. A local build's mark, such as PyTorch's +cpu, is left off.
    versions = {distribution_name(line): installed_version(line) for line in wanted}
    pins = [f"{name}=={version.partition('+')[0]}" for name, version in versions.items() if version]
    arguments = "\n".join(f"ARG {setting}" for setting in PIP_SETTINGS)
    return {
        "Dockerfile": CONTAINERFILE.format(base=base, arguments=arguments).encode(),
        "requirements.txt": "\n".join([*wanted, *pins, ""]).encode(),
        **{f"grader/{name}": content for name, content in code.items()},
    }


def _succeeds(command: list[str], timeout: float | None = None) -> bool:
    return not subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout, check=False
    ).returncode
