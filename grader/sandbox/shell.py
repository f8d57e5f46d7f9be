"""IPython's own shell, with no screen, no keyboard and no system shell."""

import builtins
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.profiledir import ProfileDir
from IPython.utils.text import SList
from traitlets.config import Config

from ..core.key import PublicKey, decode_stored
from ..core.layout import PUBLIC_KEY
from ..core.values import unpack


class Shell(InteractiveShell):
    refused_a_command = False

    def init_completer(self) -> None:
        """Nobody will press Tab, and this is the slowest part of starting."""

    def init_virtualenv(self) -> None:
        pass

    def system(self, command: str) -> None:
        """`!pip install` must not run, even unconfined. In Jupyter a command that fails stops nothing."""
        self.refused_a_command = True

    def getoutput(self, command: str, *_: Any, **__: Any) -> SList:  # type: ignore[override]
        self.system(command)
        return SList()

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "agg"

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def ask_exit(self) -> None:
        raise SystemExit

    def clear(self) -> None:
        self.user_ns.clear()
        self.user_ns |= {"__name__": "__main__", "__doc__": None, "__spec__": None, "__builtins__": builtins}
        self.init_user_ns()  # type: ignore[no-untyped-call]


def start_shell(home: str) -> Shell:
    """From here on, `__main__` is the notebook's."""
    config = Config({"HistoryManager": {"enabled": False}})
    shell = Shell.instance(config=config, ipython_dir=home, profile_dir=_ProfileInMemory())
    shell.db = {}
    builtins.get_ipython = shell.get_ipython  # type: ignore[attr-defined]
    sys.modules["selfcheck"] = _selfcheck_module()
    return shell


class _ProfileInMemory(ProfileDir):
    """IPython would make its folders where the student's files are."""

    location = os.devnull


def _selfcheck_module() -> ModuleType:
    """The grader does the checking and needs no packing, so those two do nothing here."""
    key_file = Path(PUBLIC_KEY).absolute()

    def example(name: str, number: int = 1) -> tuple[Any, Any]:
        key = decode_stored(key_file.read_bytes(), PublicKey, PUBLIC_KEY, "run `grade build`")
        found = {check.id: check for check in key.checks}[name].public[number - 1]
        return unpack(found.inputs), unpack(found.expected)

    module = ModuleType("selfcheck")
    vars(module).update(check=lambda name: None, pack_results=lambda: None, example=example)
    return module
