"""Compares what a probe saw with what it should have, and puts the first failure into words."""

import builtins
from collections.abc import Callable
from typing import Any, NamedTuple

from ..core.compare import Difference, first_difference
from ..core.key import CheckKey, Example, KnownMistake, Raised, Seen
from ..core.plain import unpack
from ..core.report import printable
from ..sandbox.session import value_of

Locate = Callable[[Raised], str]


class Failure(NamedTuple):
    message: str
    mistake: KnownMistake | None = None
    raised: Raised | None = None
    stopped: bool = False  # A loop, a crash or an exit.
    absent: bool = False

    @property
    def never_ran(self) -> bool:
        return self.absent or (self.raised is not None and self.raised.kind in ("NotImplementedError", "SyntaxError"))


def same(expected: Any, actual: Any) -> bool:
    return first_difference(expected, actual, rtol=1e-9, atol=1e-12) is None


def public_failure(check: CheckKey, seen: list[Seen], locate: Locate) -> Failure | None:
    for example, one in zip(check.public, seen, strict=True):
        if one.raised and one.raised.kind == "NotImplementedError":
            return Failure(f"`{check.answer}` is not written yet.{locate(one.raised)}", raised=one.raised)
        if one.raised:
            problem = f"it raised {describe_error(one.raised)}{locate(one.raised)}"
        elif difference := _difference(check, example, one):
            problem = f"{printable(str(difference))}."
        elif altered := _altered(check, example, one):
            problem = f"it changes its argument `{altered}`, which the caller still needs."
        else:
            continue
        mistake = next((m for m in check.mistakes if all(map(_matcher(check), m.seen, seen))), None)
        return Failure(f"On {example.label}, {problem}", mistake, one.raised)
    return None


def hidden_failure(check: CheckKey, examples: list[Example], seen: list[Seen], locate: Locate) -> Failure | None:
    """No text here comes from the child or from a hidden value."""
    for example, one in zip(examples, seen, strict=True):
        if one.raised:
            problem = f"it raised {_builtin_kind(one.raised)}.{locate(one.raised)}"
        elif difference := _difference(check, example, one):
            known = [name for name in unpack(check.public[0].expected) if (name,) == difference.path[:1]]
            problem = f"{f'`{known[0]}`' if known else 'the result'} holds a wrong {difference.kind}."
        elif altered := _altered(check, example, one):
            problem = f"it changes its argument `{altered}`."
        else:
            continue
        return Failure(on_hidden_input(check, problem))
    return None


def on_hidden_input(check: CheckKey, problem: str) -> str:
    further = f"\nHidden inputs: {check.hidden_inputs}" if check.hidden_inputs else ""
    return f"It passes the public examples, but on a hidden input {problem}{further}"


def describe_error(raised: Raised) -> str:
    text = "it ran out of memory" if raised.kind == "MemoryError" else printable(raised.text)
    return f"{_builtin_kind(raised)}: {text}".removesuffix(": ")


def _builtin_kind(raised: Raised) -> str:
    kind = vars(builtins).get(raised.kind)
    return kind.__name__ if isinstance(kind, type) and issubclass(kind, BaseException) else "an exception"


def _difference(check: CheckKey, example: Example, seen: Seen) -> Difference | None:
    if seen.value == example.expected:
        return None
    return first_difference(unpack(example.expected), value_of(seen), check.rtol, check.atol)


def _altered(check: CheckKey, example: Example, seen: Seen) -> str:
    names = unpack(example.inputs) if seen.altered else ()
    return next((name for name in names if name in seen.altered and name not in check.may_alter), "")


def _matcher(check: CheckKey) -> Callable[[Seen, Seen], bool]:
    def matches(known: Seen, seen: Seen) -> bool:
        if known.raised and seen.raised:
            return (known.raised.kind, known.raised.text) == (seen.raised.kind, seen.raised.text)
        if known.raised or seen.raised or not set(known.altered) - set(check.may_alter) <= set(seen.altered):
            return False
        return first_difference(unpack(known.value), value_of(seen), check.rtol, check.atol) is None

    return matches
