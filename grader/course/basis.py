"""Tells which checks a rebuild has changed."""

from msgspec import msgpack
from msgspec.structs import replace

from ..core.files import digest
from ..core.key import HiddenKey, PublicKey, Timings
from ..notebook.notebook import Notebook

ALL_ELSE = ""  # No check has this id.


def basis_of(key: PublicKey, hidden: HiddenKey, surroundings: str) -> dict[str, str]:
    """A digest of each check, and one of all that they share. The reference's timings differ in every build."""
    probes = Notebook.of_code([key.probes]).dependencies

    def code_of(probe: str) -> list[str]:
        return [statement.shape for statement in probes.needed_for([probe])]

    basis = {}
    for check in key.checks:
        parts = [check, hidden.examples[check.id], hidden.judges.get(check.id), code_of(check.probe)]
        basis[check.id] = digest(msgpack.encode(parts))
    shared = [
        replace(key, checks=[], probes="", timings=Timings(unfinished=key.timings.unfinished)),
        replace(hidden, examples={}, judges={}),
        [(check.id, check.answer) for check in key.checks],
        code_of(key.results.settings.replay if key.results else ""),
    ]
    return basis | {ALL_ELSE: digest(surroundings, msgpack.encode(shared))}
