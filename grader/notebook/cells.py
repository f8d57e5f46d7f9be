"""The cells of a handed-in notebook. Outputs play no part in a grade."""

import json
from typing import Annotated, Any, NamedTuple, TypedDict

import msgspec

from ..core.errors import Unreadable

MOST_CELLS = 20_000


class Cell(NamedTuple):
    number: int
    is_code: bool
    source: str
    labels: tuple[str, ...] = ()  # Its ids, if it has kept any.


class _CellWithoutOutputs(TypedDict, total=False):
    cell_type: Any
    source: Any
    input: Any
    id: Any
    metadata: Any


class _WellFormed(msgspec.Struct):
    cells: Annotated[list[_CellWithoutOutputs], msgspec.Meta(max_length=MOST_CELLS)]


def load_cells(content: bytes) -> list[dict[str, Any]]:
    """With their outputs."""
    text = content.decode(json.detect_encoding(content), "replace")
    try:
        notebook = json.loads(text, strict=False, parse_int=float)
    except RecursionError:
        raise Unreadable("it is nested too deeply to parse") from None
    except json.JSONDecodeError as error:
        raise Unreadable(_what_it_is(text, error)) from None
    match notebook:
        case {"cells": list(cells)} | {"worksheets": [{"cells": list(cells)}, *_]}:
            if len(cells) > MOST_CELLS:
                raise Unreadable(f"it has more cells than the limit of {MOST_CELLS:,}")
            return [cell for cell in cells if isinstance(cell, dict)]
    raise Unreadable("it is JSON, but not a notebook: it has no list of cells")


def read_cells(content: bytes) -> list[Cell]:
    return [
        Cell(
            number,
            cell.get("cell_type", "code") == "code",
            text_of(cell.get("source", cell.get("input"))),
            _labels(cell),
        )
        for number, cell in enumerate(_without_outputs(content), 1)
    ]


def _without_outputs(content: bytes) -> list[Any]:
    """Outputs can be a hundred times the size of the rest. msgspec passes over them, but takes only strict JSON."""
    try:
        return msgspec.json.decode(content, type=_WellFormed).cells
    except (ValueError, msgspec.DecodeError, RecursionError):
        return load_cells(content)


def _labels(cell: dict[str, Any]) -> tuple[str, ...]:
    match cell:
        case {"metadata": {"nbgrader": {"grade_id": str(name)}}} | {"id": str(name)} | {"metadata": {"id": str(name)}}:
            return (name,)
    return ()


def text_of(lines: object) -> str:
    """A notebook holds text either whole or as a list of lines."""
    text = "".join(line for line in (lines if isinstance(lines, list) else [lines]) if isinstance(line, str))
    return text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace").decode()


def _what_it_is(text: str, error: json.JSONDecodeError) -> str:
    start = text[:1000].strip()
    if not start:
        return "it is empty"
    if start.startswith("<"):
        return "it is a web page (HTML). Download the .ipynb file itself"
    if start.startswith("%PDF"):
        return "it is a PDF. Download the .ipynb file itself"
    if "\0" in start:
        return "it is a picture, or some other file that is not text. Hand in the .ipynb file"
    if "\n<<<<<<< " in text:
        return "its JSON is damaged by an unresolved merge conflict"
    if start.startswith("{"):
        return f"its JSON is truncated or damaged, at line {error.lineno}"
    return "it is a script, an export or some other text. Hand in the .ipynb file"
