"""A notebook's cells as they are to be shown: of known kinds and a bounded size, whatever the file was like."""

import base64
import mimetypes
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any, Literal
from urllib.parse import unquote

from msgspec import Struct

from ..core.archive import Upload
from ..core.files import digest
from ..notebook.cells import text_of

LONGEST_TEXT, LONGEST_OUTPUT, LONGEST_HTML, MOST_TEXT = 100_000, 5_000, 50_000, 1_000_000
MOST_PICTURE_BYTES = 30_000_000
MOST_OUTPUTS = 40
CUT = "\n[cut short]"
PICTURE_KINDS = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
EMBEDDED_PICTURE = re.compile(r"data:image/(?:png|jpe?g|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]+")
COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class Output(Struct):
    kind: Literal["text", "html", "markdown", "picture"]
    content: str  # A picture is a data: address.


class ShownCell(Struct):
    is_code: bool
    source: str
    pictures: dict[str, str] = {}  # Their data: addresses, by the name that the source gives them.
    outputs: list[Output] = []


class Answer(Struct):
    """To a question that a person marks. With no cells it is blank."""

    cells: list[ShownCell] = []
    figures: list[str] = []  # What its code drew when it was graded.
    trouble: str = ""  # What went wrong in that run.
    unshown: str = ""  # A digest of what was cut, so that two answers are not the same for want of it.
    is_lost: bool = False  # The notebook has no cell for it, so it may be anywhere.

    @property
    def draws_all_that_was_saved(self) -> bool:
        saved = sum(output.kind == "picture" for cell in self.cells for output in cell.outputs)
        return len(self.figures) >= saved and not self.trouble


class Previewer:
    """All the cells that go through one share its room."""

    def __init__(self, files: Iterable[Upload] = ()) -> None:
        """`files` were handed in beside the notebook, which may show them."""
        self.files = {PurePosixPath(file.name).name: file.content for file in sorted(files, key=lambda f: f.attempt)}
        self.text_room, self.picture_room = MOST_TEXT, MOST_PICTURE_BYTES
        self.unshown = ""  # A digest of all that was left out.

    def cell(self, cell: dict[str, Any]) -> ShownCell:
        source = text_of(cell.get("source", cell.get("input"))).rstrip()
        if cell.get("cell_type", "code") != "code":
            return self._markdown(source, cell.get("attachments"))
        outputs = cell["outputs"] if isinstance(cell.get("outputs"), list) else []
        shown = [self._output(output) for output in outputs[:MOST_OUTPUTS] if isinstance(output, dict)]
        if len(outputs) > MOST_OUTPUTS:
            self.unshown = digest(self.unshown, *(repr(output) for output in outputs[MOST_OUTPUTS:]))
            shown.append(Output("text", f"[{len(outputs) - MOST_OUTPUTS} more outputs]"))
        return ShownCell(True, self._cut(source, LONGEST_TEXT), outputs=[output for output in shown if output.content])

    def _markdown(self, source: str, attachments: object) -> ShownCell:
        pictures: dict[str, str] = {}

        def set_aside(embedded: re.Match[str]) -> str:  # As Colab pastes them.
            pictures[name := f"pasted-{len(pictures)}"] = self._kept(embedded[0])
            return name

        source = self._cut(EMBEDDED_PICTURE.sub(set_aside, source), LONGEST_TEXT)
        named = unquote(source)
        for name, content in self.files.items():
            if (kind := mimetypes.guess_type(name)[0]) in PICTURE_KINDS and name in named:
                pictures[name] = self._kept(data_address(kind, content))
        if isinstance(attachments, dict):
            for name, bundle in attachments.items():
                if isinstance(bundle, dict) and name in named:
                    pictures[name] = self._kept(_picture_in(bundle))
        return ShownCell(False, source, pictures)

    def _output(self, output: dict[str, Any]) -> Output:
        data = output["data"] if isinstance(output.get("data"), dict) else {}
        if picture := self._kept(_picture_in(data)):
            return Output("picture", picture)
        if (html := text_of(data.get("text/html"))) and "<script" not in html:
            return Output("html", self._cut(html, LONGEST_HTML))
        if markdown := text_of(data.get("text/markdown") or data.get("text/latex")):
            return Output("markdown", self._cut(markdown, LONGEST_OUTPUT))
        error = f"{text_of(output.get('ename'))}: {text_of(output.get('evalue'))}" if "ename" in output else ""
        text = text_of(output.get("text") or data.get("text/plain")) or error
        # An address in memory would only make two answers that are the same look different.
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", self._cut(text, LONGEST_OUTPUT))
        return Output("text", COLOURS.sub("", text).rstrip() or ("[an output that cannot be shown]" if data else ""))

    def _cut(self, text: str, limit: int) -> str:
        limit = min(limit, self.text_room)
        self.text_room -= min(len(text), limit)
        if len(text) <= limit:
            return text
        self.unshown = digest(self.unshown, text)
        return text[:limit] + CUT

    def _kept(self, address: str) -> str:
        """Empty if there is no room for it."""
        if len(address) > self.picture_room:
            self.unshown = digest(self.unshown, address)
            return ""
        self.picture_room -= len(address)
        return address


def data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _picture_in(bundle: dict[str, Any]) -> str:
    for kind in (kind for kind in PICTURE_KINDS if kind in bundle):
        text = text_of(bundle[kind])
        is_bare = text.lstrip().startswith("<")  # An output holds SVG as it is.
        address = data_address(kind, text.encode()) if is_bare else f"data:{kind};base64,{''.join(text.split())}"
        if EMBEDDED_PICTURE.fullmatch(address):
            return address
    return ""
