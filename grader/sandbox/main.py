"""A notebook's `__main__`. Loading IPython takes a fifth of a grade, so its shell starts only when code asks for it."""

import builtins
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ..core.key import PublicKey, decode_stored
from ..core.layout import PACKAGE, PUBLIC_KEY
from .examples import example_of

if TYPE_CHECKING:
    from .shell import Shell


class Main:
    def __init__(self, modules: str) -> None:
        """From here on this process is the notebook's, and it imports the support modules from `modules`."""
        if "-packages" not in PACKAGE.parent.name:  # A checkout or a bundle, whose other files are no libraries.
            sys.path[:] = [entry for entry in sys.path if entry != str(PACKAGE.parent)]
        sys.path.insert(0, modules)
        sys.dont_write_bytecode = True
        self.folder = Path.cwd()
        self.module = sys.modules["__main__"] = ModuleType("__main__")
        self.namespace = vars(self.module)
        self.shell: Shell | None = None
        self._shell_code = _code_of("shell")  # A confined child cannot read this package.
        sys.modules["selfcheck"] = _selfcheck_module(self.folder / PUBLIC_KEY, self.namespace)
        vars(builtins).update(get_ipython=self.get_ipython, display=print, __IPYTHON__=True)

    def get_ipython(self) -> "Shell":
        if not self.shell:
            module: dict[str, Any] = {"__name__": f"{__package__}.shell"}
            exec(self._shell_code, module)
            self.shell = module["start_shell"](self.module, str(self.folder))
        assert self.shell
        return self.shell

    @property
    def refused_commands(self) -> int:
        return self.shell.refused_commands if self.shell else 0

    def clear(self) -> None:
        self.namespace.clear()
        self.namespace.update(__name__="__main__", __doc__=None, __spec__=None, __builtins__=builtins)
        if self.shell:
            self.shell.init_user_ns()  # type: ignore[no-untyped-call]


def _code_of(name: str) -> Any:
    from importlib.util import find_spec

    spec: Any = find_spec(f"{__package__}.{name}")
    return spec.loader.get_code(spec.name)


def _selfcheck_module(key_file: Path, namespace: dict[str, Any]) -> ModuleType:
    """The grader does the checking and needs no packing, so those do nothing here."""

    def example(name: str, number: int = 1) -> tuple[Any, Any]:
        key = decode_stored(key_file.read_bytes(), PublicKey, PUBLIC_KEY, "run `grade build`")
        return example_of({check.id: check for check in key.checks}[name], number, key.probes, namespace)

    module = ModuleType("selfcheck")
    vars(module).update(check=lambda name: None, pack_results=lambda: None, example=example)
    vars(module).update(hand_in=lambda notebook=None: None)
    return module
