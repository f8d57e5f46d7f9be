"""What is different on Google Colab. This runs before the libraries are installed, so it imports none."""

import json
import subprocess
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

from ..core.errors import GradekitError
from ..core.requirements import distribution_name, installed_version

SECONDS_FOR_THE_BROWSER = 60


def is_colab() -> bool:
    return "google.colab" in sys.modules


def install_missing() -> None:
    """What Colab has is left at its version: a newer IPython, for one, would break its kernel."""
    requirements = Path("requirements.txt").read_text(encoding="utf-8").splitlines()
    names = {line: distribution_name(line) for line in requirements if line}
    if missing := [line for line, name in names.items() if name != "jupyterlab" and not installed_version(name)]:
        print(f"Installing {', '.join(names[line] for line in missing)} ...", flush=True)
        command = [sys.executable, "-m", "pip", "install", "--quiet", *missing]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise GradekitError(f"pip could not install them:\n{done.stderr.strip()[-1000:]}")
        invalidate_caches()
    print("Ready.")


def open_notebook() -> bytes:
    """The notebook is in the browser, and not on this machine: the file here is the blank from the zip."""
    try:
        reply = import_module("google.colab._message").blocking_request(
            "get_ipynb", request="", timeout_sec=SECONDS_FOR_THE_BROWSER
        )
        return json.dumps(reply["ipynb"], indent=1).encode()
    except Exception as error:  # Colab does not promise to keep this request.
        raise GradekitError(
            f"Colab did not give this notebook's text ({error!r}). Choose File > Download > Download .ipynb, upload "
            'that file in the Files panel as mine.ipynb, and run selfcheck.hand_in("mine.ipynb")'
        ) from None


def download(file: Path) -> None:
    import_module("google.colab.files").download(str(file))
