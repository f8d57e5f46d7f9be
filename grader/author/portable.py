"""Makes the students' notebook work where it is opened without the files beside it, as on Colab."""

import base64
import re
from posixpath import normpath
from urllib.parse import unquote

import nbformat

from ..core.files import Files
from ..notebook.furniture import HAND_IN, PICTURE, SET_UP
from .links import CODE

# Jupyter's Markdown refuses an embedded SVG, so that stays a link.
PICTURE_TYPES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp"}
MOST_EMBEDDED_BYTES = 10_000_000  # In all. The notebook must stay small enough to save and to hand in.


class Embedder:
    def __init__(self, files: Files) -> None:
        self.files, self.room = files, MOST_EMBEDDED_BYTES

    def embed(self, cell: nbformat.NotebookNode) -> None:
        """Colab shows neither a linked file nor an attachment, but it does show a data URL."""
        quoted = [range(*code.span()) for code in CODE.finditer(cell.source)]
        attachments = cell.pop("attachments", {})

        def embedded(picture: re.Match[str]) -> str:
            if any(picture.start() in span for span in quoted):
                return picture[0]
            return picture[1] + (self._data_url(unquote(picture[2].strip("<>")), attachments) or picture[2])

        cell.source = PICTURE.sub(embedded, cell.source)
        if used := {name: file for name, file in attachments.items() if f"attachment:{name}" in unquote(cell.source)}:
            cell.attachments = used

    def _data_url(self, address: str, attachments: dict[str, dict[str, str]]) -> str | None:
        if address.startswith("attachment:"):
            forms = attachments.get(address.removeprefix("attachment:"), {})
            kind = next((kind for kind in PICTURE_TYPES.values() if f"image/{kind}" in forms), None)
            return kind and f"data:image/{kind};base64,{''.join(forms[f'image/{kind}'].split())}"
        path = normpath(address.partition("?")[0])
        kind, content = PICTURE_TYPES.get(path.rpartition(".")[2].lower()), self.files.get(path)
        if not kind or not content or len(content) > self.room:
            return None
        self.room -= len(content)
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def with_pictures(template: bytes, files: Files) -> nbformat.NotebookNode:
    notebook: nbformat.NotebookNode = nbformat.reads(template.decode(), as_version=4)
    embedder = Embedder(files)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            embedder.embed(cell)
    return notebook


def with_first_and_last_cells(notebook: nbformat.NotebookNode) -> bytes:
    first, last = nbformat.v4.new_code_cell(SET_UP, id="set-up"), nbformat.v4.new_code_cell(HAND_IN, id="hand-in")
    # Folded away, each in its own manner, by JupyterLab and by Colab.
    first.metadata.update(jupyter={"source_hidden": True}, cellView="form")
    whole = nbformat.NotebookNode(notebook, cells=[first, *notebook.cells, last])
    return f"{nbformat.writes(whole)}\n".encode()
