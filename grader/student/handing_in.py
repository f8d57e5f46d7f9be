"""What a notebook's last cell calls: the self-check and the packing, with no terminal."""

import os
import sys
import tempfile
import time
from pathlib import Path

from ..core.errors import GradekitError
from . import colab
from .console import say
from .selfcheck import BUNDLE, NOTEBOOK, SUBMISSION, check_work, summary


def hand_in(notebook: str | os.PathLike[str] | None = None) -> None:
    """Check the notebook and write submission.zip, as `python selfcheck.py --pack` does. Colab then downloads it."""
    try:
        if colab.is_colab() and notebook is None:
            with tempfile.TemporaryDirectory(prefix="gradekit-") as folder:
                (copy := Path(folder, NOTEBOOK.name)).write_bytes(colab.open_notebook())
                report = check_work(copy, BUNDLE, pack=True)
        else:
            saved = _saved(notebook)
            report = check_work(saved, saved.absolute().parent, pack=True)
    except GradekitError as error:
        say(f"Nothing was packed: {error}.")
        return
    if report:
        say(summary(report, packed=True, packing="this cell"))
    if colab.is_colab():
        colab.download(SUBMISSION)
    elif sys.platform == "emscripten":
        say(f"To download {SUBMISSION.name}, right-click it in the file browser.")


def _saved(named: str | os.PathLike[str] | None) -> Path:
    # Jupyter names the notebook that started this kernel, which may be a copy of the one that was handed out.
    running = BUNDLE / Path(os.environ.get("JPY_SESSION_NAME", "")).name
    usual = running if running.suffix == ".ipynb" and running.is_file() else NOTEBOOK
    notebook = usual if named is None else Path(named)
    if not notebook.is_file():
        raise GradekitError(f'{notebook.name} is not there. If you renamed it: selfcheck.hand_in("NAME.ipynb")')
    minutes, seconds = divmod(max(0, round(time.time() - notebook.stat().st_mtime)), 60)
    age = f"{minutes} min" if minutes else f"{seconds} s"
    say(f"This is {notebook.name} as it was saved {age} ago. If you have changed it since, save and run this again.")
    return notebook
