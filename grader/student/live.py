"""What the cell under each answer calls: a check of the running notebook's own definitions."""

import linecache
import sys
from typing import Any

from ..core.key import CheckKey, PublicKey, Raised
from ..core.plain import unpack
from ..grading.verdict import public_failure
from ..sandbox.observe import Namespace, observe
from .selfcheck import FURTHER_INPUTS, public_key


def check(name: str) -> None:
    """Try an answer on the public examples, and show a pass, or the first difference and a hint."""
    key, namespace = public_key(), sys._getframe(1).f_globals
    wanted = _find(key, name)
    if not (problem := _problem(key, wanted, namespace)):
        print(f"✓ {name} passes all {len(wanted.public)} public examples.\n{FURTHER_INPUTS}")
        return
    for helper in key.checks[: key.checks.index(wanted)]:
        if helper.answer in _names_used(wanted, namespace) and _problem(key, helper, namespace):
            problem = f"It calls `{helper.answer}`, which does not pass yet. Mend that first."
            break
    print(f"✗ {name}\n{problem}")


def example(name: str, number: int = 1) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs of a public example, and what a right answer gives."""
    found = _find(public_key(), name).public[number - 1]
    return unpack(found.inputs), unpack(found.expected)


def _find(key: PublicKey, name: str) -> CheckKey:
    checks = {check.id: check for check in key.checks}
    if name not in checks:
        raise ValueError(f"there is no check {name!r}; the checks are {', '.join(checks)}")
    return checks[name]


def _code(answer: str, namespace: Namespace) -> Any:
    owner, _, method = answer.partition(".")
    return getattr(getattr(namespace.get(owner), method, None) if method else namespace.get(owner), "__code__", None)


def _names_used(check: CheckKey, namespace: Namespace) -> set[str]:
    """By the answer, and by the methods beside it that it calls."""
    owner = check.answer.rpartition(".")[0]
    names = set(getattr(_code(check.answer, namespace), "co_names", ()))
    return names.union(*(getattr(_code(f"{owner}.{name}", namespace), "co_names", ()) for name in names))


def _problem(key: PublicKey, check: CheckKey, namespace: Namespace) -> str:
    if missing := [name for name in check.needs if name not in namespace]:
        return f"`{missing[0]}` is not defined yet. Run the cells above."
    probes: Namespace = {}
    exec(compile(key.probes, "probes", "exec"), probes)
    seen = [observe(probes.get(check.probe), check.answer, namespace, example.inputs) for example in check.public]
    cell = getattr(_code(check.answer, namespace), "co_filename", None)

    def locate(raised: Raised) -> str:
        lines = [f"\nIn line {n}: {linecache.getline(file, n).strip()}" for file, n in raised.frames if file == cell]
        return "".join(lines[-1:])

    if not (failure := public_failure(check, seen, locate)):
        return ""
    return failure.message + (f"\nHint: {failure.mistake.hint}" if failure.mistake else "")
