"""IPython's own shell, with no screen, no keyboard and no system shell."""

import os
from types import ModuleType
from typing import Any

from IPython.core import interactiveshell
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.profiledir import ProfileDir
from IPython.utils.text import SList
from traitlets.config import Config


class Shell(InteractiveShell):
    refused_commands = 0

    def init_completer(self) -> None:
        """Nobody will press Tab, and this is the slowest part of starting."""

    def init_virtualenv(self) -> None:
        pass

    def system(self, command: str) -> None:
        """`!pip install` must not run, even unconfined. In Jupyter a command that fails stops nothing."""
        self.refused_commands += 1

    def getoutput(self, command: str, *_: Any, **__: Any) -> SList:  # type: ignore[override]
        self.system(command)
        return SList()

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def ask_exit(self) -> None:
        raise SystemExit


class _ProfileInMemory(ProfileDir):
    """IPython would make its folders where the student's files are."""

    location = os.devnull


def start_shell(main: ModuleType, home: str) -> Shell:
    config = Config({"HistoryManager": {"enabled": False}})
    own_names = dict(vars(main))
    # Colab's old IPython has pickleshare, which would make its folder at once.
    vars(interactiveshell).update(PickleShareDB=lambda path: {})
    shell = Shell.instance(config=config, user_module=main, ipython_dir=home, profile_dir=_ProfileInMemory())
    shell.db = {}
    vars(main).update(own_names)
    return shell
