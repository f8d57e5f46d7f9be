"""Runs a program's definitions in a child, ready for probes."""

import marshal
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from msgspec import Raw

from ..core.key import HiddenKey, PublicKey, Raised, Seen
from ..core.settings import Limits
from ..sandbox import wire
from ..sandbox.base import Sandbox
from ..sandbox.session import Helper, Session, Stopped, value_of
from .notebook import Cell
from .program import Program
from .statements import Statement
from .verdict import same

MOST_SKIPS = 4  # Statements that stop the child are left out, one each try, up to this many.


class Loaded(NamedTuple):
    session: Session
    failures: dict[Statement, Raised]


class Runner:
    def __init__(self, key: PublicKey, hidden: HiddenKey | None, sandbox: Sandbox) -> None:
        self.key, self.hidden, self.sandbox = key, hidden, sandbox
        self.probes = compile(key.probes, "probes", "exec")
        self._solution: Program | None = None
        sandbox.warm_up(key.provided.imports)

    def program_of(self, sources: list[str]) -> Program:
        return Program([Cell(number, True, source) for number, source in enumerate(sources, 1)], self.key.provided)

    @contextmanager
    def load(
        self,
        program: Program,
        needs: Collection[str],
        *,
        stand_ins: Collection[str] = (),
        set_aside: Collection[str] = (),
        limits: Limits | None = None,
    ) -> Iterator[Loaded]:
        limits = limits or self.key.limits
        while True:
            statements = [s for s in program.dependencies.needed_for(needs, stand_ins) if s not in program.skipped]
            job = wire.Job(
                [wire.Code(statement.marshalled, statement.provided) for statement in statements],
                self.key.provided.protected,
                list(stand_ins),
                list(set_aside),
                marshal.dumps(self.probes),
                limits.cpu_seconds,
            )
            with self.right_helpers(stand_ins) as helper, Session(self.sandbox, limits, helper) as session:
                try:
                    failures = session.define(job)
                except Stopped as stop:
                    if session.running not in range(len(statements)) or len(program.skipped) >= MOST_SKIPS:
                        raise
                    program.skipped[statements[session.running or 0]] = str(stop)
                    continue
                yield Loaded(session, {s: failures[index] for index, s in enumerate(statements) if index in failures})
                return

    @contextmanager
    def right_helpers(self, names: Collection[str]) -> Iterator[Helper | None]:
        """The solution answers from a child of its own. The self-check has none, and looks up recorded calls."""
        with ExitStack() as stack:
            solution: list[Session] = []

            def call(name: str, inputs: Raw) -> Seen:
                if name not in names:
                    raise ValueError(name)
                if not self.hidden:
                    return self._recorded_call(name, inputs)
                try:
                    if not solution:
                        self._solution = self._solution or self.program_of(self.hidden.solution)
                        solution.append(stack.enter_context(self.load(self._solution, names)).session)
                    seen = solution[0].ask(wire.Ask("", name, [inputs]))[0]
                    if not seen.raised:
                        return Seen(seen.value)
                except Stopped:
                    pass
                # The solution's own exception could quote its source.
                return Seen(raised=Raised("", f"a right `{name}` does not accept these arguments"))

            yield call if names else None

    def _recorded_call(self, name: str, inputs: Raw) -> Seen:
        def arguments(packed: Raw) -> object:
            return list(dict(value_of(Seen(packed))).values())

        for example in self.key.helper_calls.get(name, []):
            if same(arguments(example.inputs), arguments(inputs)):
                return Seen(example.expected)
        return Seen(raised=Raised("", f"fix `{name}` first: until then this answer cannot be checked here"))
