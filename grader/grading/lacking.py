"""Tells when an answer fails for want of a library that students were offered. That is no fault of theirs."""

import re
from collections.abc import Iterable

from ..core.errors import GradekitError, command_line
from ..core.observation import Raised
from ..core.requirements import distribution_name, installed_version

# Libraries that are imported by another name than they are installed by.
MODULES = {
    "beautifulsoup4": "bs4",
    "opencv_python": "cv2",
    "opencv_python_headless": "cv2",
    "pillow": "pil",
    "python_dateutil": "dateutil",
    "pyyaml": "yaml",
    "scikit_image": "skimage",
    "scikit_learn": "sklearn",
}


class LibraryLacking(GradekitError):
    pass


def refuse_if_lacking(errors: list[Raised], offered: Iterable[str]) -> None:
    """`errors` are those behind a failed answer."""
    wanted = {error.missing.partition(".")[0].lower() for error in errors if error.missing}
    for requirement in offered:
        name = distribution_name(requirement)
        plain = re.sub(r"[.-]", "_", name.lower())
        if MODULES.get(plain, plain) in wanted and not installed_version(name):
            install = command_line("pip", "install", requirement)
            raise LibraryLacking(
                f"an answer needs {name}, which the bundle offers but is not installed here: {install}"
            )
