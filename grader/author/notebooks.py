"""Writes the notebooks that a build makes: the students' and the solution."""

from typing import Any

import nbformat

METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "python3"},
}


def new_cell(kind: str, text: str, cell_id: str, tags: list[str], attachments: dict[str, Any]) -> nbformat.NotebookNode:
    """It keeps only the attachments that its text names, since the others may be part of the solution."""
    cell: nbformat.NotebookNode = getattr(nbformat.v4, f"new_{kind}_cell")(text, id=cell_id)
    if tags:
        cell.metadata.tags = tags
    if used := {name: file for name, file in attachments.items() if name in text}:
        cell.attachments = used
    return cell


def notebook_file(cells: list[nbformat.NotebookNode], *, validate: bool = False) -> bytes:
    notebook = nbformat.v4.new_notebook(metadata=METADATA)
    notebook.cells += cells
    if validate:
        nbformat.validate(notebook)
    return f"{nbformat.writes(notebook)}\n".encode()
