"""A student's whole notebook as a page for the instructor, with nothing in it that can run."""

import re
from functools import cache
from typing import Any

from ..notebook.cells import load_cells, text_of

LONGEST_TEXT, LONGEST_OUTPUT, LARGEST_IMAGE, LARGEST_NOTEBOOK = 100_000, 5_000, 500_000, 3_000_000
MOST_OUTPUTS = 10
CUT = "\n[cut short]"

Cells = list[dict[str, Any]]


def trimmed_cells(content: bytes) -> Cells:
    """Valid cells of a bounded size, whatever the notebook was like. Outputs keep only their text and images."""
    cells: Cells = []
    room = LARGEST_NOTEBOOK
    for number, cell in enumerate(load_cells(content)):
        source = _cut(text_of(cell.get("source", cell.get("input"))), LONGEST_TEXT)
        kind = "code" if cell.get("cell_type", "code") == "code" else "markdown"
        cells.append({"cell_type": kind, "id": f"cell-{number}", "metadata": {}, "source": source})
        if kind == "code":
            outputs = cell["outputs"][:MOST_OUTPUTS] if isinstance(cell.get("outputs"), list) and room > 0 else []
            cells[-1] |= {"execution_count": None, "outputs": [_output(o) for o in outputs if isinstance(o, dict)]}
        if (room := room - len(str(cells[-1]))) < -LARGEST_NOTEBOOK:
            cells[-1]["source"] += CUT
            break
    return cells


def _output(output: dict[str, Any]) -> dict[str, Any]:
    data = output["data"] if isinstance(output.get("data"), dict) else {}
    image = text_of(data.get("image/png"))
    if len(image) < LARGEST_IMAGE and re.fullmatch(r"[\w+/=\n]+", image):
        return {"output_type": "display_data", "metadata": {}, "data": {"image/png": image}}
    text = text_of(output.get("text") or data.get("text/plain") or output.get("evalue"))
    return {"output_type": "stream", "name": "stdout", "text": _cut(text, LONGEST_OUTPUT)}


def _cut(text: str, limit: int) -> str:
    return text[:limit] + CUT * (len(text) > limit)


@cache
def _exporter() -> Any:
    from nbconvert import HTMLExporter

    return HTMLExporter(template_name="basic", exclude_anchor_links=True, optimistic_validation=True)


def render(cells: Cells) -> str:
    import nbformat

    metadata = {"language_info": {"name": "python"}}
    notebook = nbformat.from_dict({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells})
    return str(_exporter().from_notebook_node(notebook)[0])
