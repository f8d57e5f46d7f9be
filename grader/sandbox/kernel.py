"""Runs a notebook's statements as Jupyter's "Restart and run all" would, with errors allowed."""

import builtins
import linecache
import marshal
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..core.observation import Observation, Obstacle, Raised
from ..core.values import pack
from .figures import close_figures
from .grafting import graft
from .main import Main
from .probing import Namespace, describe, observe, seed_generators, wait_for
from .testing import Tester
from .wire import Begin, Call, EndCell, Graft, Run, RunTest, Step

ABSENT = object()


def execute(step: Run, namespace: Namespace) -> None:
    try:
        coroutine = eval(marshal.loads(step.code), namespace)
    except NameError:
        if not step.fallback:
            raise
        coroutine = eval(marshal.loads(step.fallback), namespace)
    if coroutine:
        wait_for(coroutine)


class Kernel:
    def __init__(self, main: Main) -> None:
        self.main, self.namespace, self.folder = main, main.namespace, str(main.folder)
        self._forget()

    def _forget(self) -> None:
        self.probes: Namespace = {"__name__": "probes"}
        self.tester = Tester()
        self.pinned: Namespace = {}
        self.stand_ins: list[tuple[Graft, dict[str, Any]]] = []
        self.standing_in: list[str] = []
        self.failed_cell = self.obstructed_cell = -1
        self.salvaged: set[str] = set()

    def perform(self, step: Step) -> Iterator[Observation]:
        if isinstance(step, Call):
            self._stand_in_within_modules()
            yield from observe(step, self.probes, self.namespace)
            return
        started = time.perf_counter()
        try:
            if isinstance(step, RunTest):
                observation = self.tester.run(step, self.namespace)
            elif isinstance(step, EndCell):
                observation = Observation(pack(close_figures(keep=step.keep_figures)))
                observation.bound = list(sys.modules) if step.lists_modules else []
            else:
                observation = self._run(step) if isinstance(step, Run) else self._prepare(step)
        except BaseException as error:
            observation = Observation(raised=describe(error))
        observation.seconds = time.perf_counter() - started
        yield observation

    def _prepare(self, step: Begin | Graft) -> Observation:
        if isinstance(step, Begin):
            self._begin(step)
        elif step.stands_in:
            self.stand_ins.append((step, {}))
        else:
            graft(step, self.namespace)
        return Observation()

    def _begin(self, step: Begin) -> None:
        self._forget()
        if step.needs_ipython:
            self.main.get_ipython()
        self.main.clear()
        os.chdir(self.folder)
        # Last, so that no file of the student's can take the place of a library or a support module.
        sys.path += [entry for entry in ("", self.folder) if entry not in sys.path]
        for name, source in step.sources.items():
            linecache.cache[name] = (len(source), None, f"{source}\n".splitlines(keepends=True), name)
        self.tester.keep(step.library)
        seed_generators(0)
        exec(marshal.loads(step.probes), self.probes)

    def _run(self, step: Run) -> Observation:
        if (step.unreached or step.cell == self.failed_cell) and not self._may_salvage(step):
            return Observation()
        before = dict(self.namespace) if step.record else {name: self.namespace.get(name, ABSENT) for name in step.pins}
        sys.path_importer_cache.pop(self.folder, None)  # Its listing may miss a module that was written a moment ago.
        guarded = {name: self.namespace[name] for name in step.guards if name in self.namespace}
        refused = self.main.refused_commands
        observation = Observation()
        try:
            execute(step, self.namespace)
        except BaseException as error:
            observation.raised = describe(error)
            if observation.raised.obstacle:  # On the student's machine, this cell probably ran to its end.
                self.obstructed_cell = step.cell
            elif step.cell not in (0, self.obstructed_cell):
                self.failed_cell = step.cell
        self.namespace |= {name: own for name, own in guarded.items() if self._is_a_librarys(self.namespace.get(name))}
        self.tester.provided |= {name: self.namespace[name] for name in step.provides if name in self.namespace}
        self.standing_in += step.pins if step.stands_in else []
        if self.main.refused_commands > refused and not observation.raised:
            observation.raised = Raised("PermissionError", "shell commands do not run here", obstacle=Obstacle.REFUSED)
        if step.record:
            observation.bound = [n for n, value in self.namespace.items() if value is not before.get(n, ABSENT)]
        for name in step.pins:
            if name in self.namespace and (not observation.raised or self.namespace[name] is not before.get(name)):
                self.pinned[name] = self.namespace[name]
        self._restore()
        return observation

    def _is_a_librarys(self, value: object) -> bool:
        home = getattr(value, "__module__", None) or type(value).__module__
        return home != "__main__" and not self._is_the_students(sys.modules.get(home))

    def _is_the_students(self, module: object) -> bool:
        return str(getattr(module, "__dict__", {}).get("__file__")).startswith(self.folder)

    def _stand_in_within_modules(self) -> None:
        for module in filter(self._is_the_students, list(sys.modules.values()) if self.standing_in else []):
            vars(module).update({name: self.pinned[name] for name in self.standing_in if name in vars(module)})

    def _may_salvage(self, step: Run) -> bool:
        """Jupyter would not reach this statement. It runs all the same if it only adds new names."""
        known = [name for name in step.writes if name in self.namespace or hasattr(builtins, name)]
        if not step.writes or not self.salvaged.issuperset(known):
            return False
        self.salvaged.update(step.writes)
        return True

    def _restore(self) -> None:
        """Put back the provided code and the stand-ins, whatever the statement did to them."""
        self.namespace.update(self.pinned)
        for step, methods in self.stand_ins:
            members = getattr(self.namespace.get(step.owner), "__dict__", {})
            if not methods or any(members.get(name) is not method for name, method in methods.items()):
                with suppress(Exception):  # What its decorators need may be defined further down.
                    methods.update(graft(step, self.namespace))
