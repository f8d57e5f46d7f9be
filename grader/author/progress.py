"""Progress bars for the slow loops. They show only on a terminal, on stderr, and leave nothing behind."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], doing: str, unit: str) -> Iterable[Item]:
    bar: Iterable[Item] = tqdm(items, desc=doing, unit=unit, leave=False, mininterval=0.5, disable=None)
    return bar


def say_above_bars(say: Callable[[str], None], text: str) -> None:
    """A line that is printed while a bar shows would otherwise run on from it."""
    with tqdm.external_write_mode():
        say(text)
