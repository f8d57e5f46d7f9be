"""Searches a bundle for the solution's text and for hidden inputs."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..core.compare import columns_of
from ..core.errors import GradekitError
from ..core.files import Files, matching, unzipped
from ..core.key import HiddenKey, PublicKey
from ..core.layout import PUBLIC_KEY
from ..core.tables import Series, Table
from ..core.values import unpack_for_judging
from .regions import find_regions

SHORTEST_LINE, SHORTEST_REGION, SHORTEST_INPUT = 16, 10, 24  # Shorter ones turn up by chance.
NOT_SECRET = "# not secret"
LAYOUT = b" \t\r\n\0'\"\\"  # Dropped on both sides, so that spacing, quoting and UTF-16 hide nothing.


def refuse_leaks(files: Files, public: PublicKey, hidden: HiddenKey) -> None:
    texts, binaries = dict(_solution(hidden)), dict[bytes, str]()
    if hidden.outline:  # What the author put in a visible cell or a public test is no secret.
        visible = b"".join(text for _, text in _contents(matching(files, ("assignment.ipynb", PUBLIC_KEY))))
        lines = [line for cell in hidden.outline.solution.values() for line in cell.split("\n")]
        texts |= {text: what for text, what in _telltales(lines) if text not in visible.translate(None, LAYOUT)}
    shown = b"".join(bytes(example.inputs) for check in public.checks for example in check.public)
    for check, examples in hidden.examples.items():
        for example in examples:
            what = f"a hidden input of {check}"
            floats = max(_float_arrays(unpack_for_judging(example.inputs)), key=len, default=np.zeros(0))
            parts = [bytes(example.inputs), floats.tobytes()]
            binaries |= {part: what for part in parts if len(part) >= SHORTEST_INPUT and part not in shown}
            if len(floats) and floats.tobytes() not in shown:
                texts[repr(float(floats[0]))[:13].encode()] = what
    for name, content in _contents(files):
        squeezed = content.translate(None, LAYOUT)
        # The grader's own code holds no solution, but may share an everyday line with one.
        found = [] if name.startswith("_selfcheck/") else [what for text, what in texts.items() if text in squeezed]
        if found := found + [what for part, what in binaries.items() if part in content]:
            raise GradekitError(f"not released: {name} holds {found[0]}")


def _solution(hidden: HiddenKey) -> Iterator[tuple[bytes, str]]:
    for source in hidden.solution:
        for region in find_regions(source, is_code=True):
            yield from _telltales(source.split("\n")[region.start : region.end - 1])


def _telltales(lines: list[str]) -> Iterator[tuple[bytes, str]]:
    """The text to search for, and what to call it."""
    secret = [line.strip() for line in lines if NOT_SECRET not in line]
    code = [bare for line in secret if (bare := re.sub(r"(^|\s+)#.*", "", line))]
    mend = f"Remove it there or, if it gives nothing away, end the solution's line with `{NOT_SECRET}`"
    candidates = [
        (line, SHORTEST_LINE) for line in code if not line.endswith(":") and not re.match(r"import |from ", line)
    ]
    for text, shortest in (*candidates, (" ".join(code), SHORTEST_REGION)):
        if len(squeezed := text.encode().translate(None, LAYOUT)) >= shortest:
            yield squeezed, f"the solution's `{text}`. {mend}"


def _float_arrays(value: Any) -> Iterator[np.ndarray]:
    """Only those whose digits could be no coincidence."""
    if isinstance(value, Series | Table):
        value = columns_of(value)
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        for item in items:
            yield from _float_arrays(item)
    elif isinstance(value, float | np.ndarray):
        floats = np.ravel(value)
        if floats.dtype.kind == "f" and floats.size and len(set(repr(float(floats[0]))[:13])) > 7:
            yield floats


def _contents(files: Files) -> Iterator[tuple[str, bytes]]:
    """Each file, and what it says once unzipped or rid of its markup."""
    for name, content in files.items():
        yield name, content
        if content.startswith(b"PK"):
            with suppress(BadZipFile):
                yield from _contents({f"{name}/{member}": inner for member, inner in unzipped(content).items()})
        elif name.endswith((".html", ".svg")):
            yield name, html.unescape(re.sub(r"<[^>]*>", "", content.decode(errors="replace"))).encode()
        elif name.endswith(".ipynb"):
            with suppress(ValueError, KeyError, TypeError):
                yield name, "\n".join("".join(cell["source"]) for cell in json.loads(content)["cells"]).encode()
