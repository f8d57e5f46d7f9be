"""Spreadsheets as people save them, written back in the same manner."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable

from ..core.errors import GradekitError

SEPARATORS = ",;\t|"
Row = list[str]


class Sheet:
    """The header is the first row that `is_header` accepts, with whichever separator makes it do so."""

    def __init__(self, name: str, content: bytes, is_header: Callable[[Row], bool], wanted: str) -> None:
        from bs4 import UnicodeDammit

        if content.startswith((b"PK", b"\xd0\xcf")):
            raise GradekitError(f"{name} is a workbook. Save it as CSV")
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        self.name, self.text, self.encoding = name, decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
        self.byte_order_mark = content[: len(content) - len(decoded.markup)]
        for self.separator in SEPARATORS:
            try:
                self.rows = list(csv.reader(io.StringIO(self.text, newline=""), delimiter=self.separator))
            except csv.Error as error:
                raise GradekitError(f"{name} cannot be read as CSV: {error}") from None
            self.start = next((at for at, row in enumerate(self.rows) if is_header(list(map(plain, row)))), -1)
            if self.start >= 0:
                self.header = list(map(plain, self.rows[self.start]))
                return
        raise GradekitError(f"{name} has no header row with {wanted}")

    def body(self) -> list[tuple[int, Row]]:
        """The rows under the header that hold anything, with the numbers that a spreadsheet shows."""
        return [(n, row) for n, row in enumerate(self.rows, 1) if n > self.start + 1 and any(map(str.strip, row))]

    def with_cells(self, column: int, values: dict[int, str]) -> bytes:
        """The file with these rows' cells replaced, and every other byte as it was."""
        cell = re.compile(rf'((?:"(?:[^"]|"")*")?[^{self.separator}\r\n]*)(\r\n|.|\Z)', re.DOTALL)
        pieces, row, place = [], 1, 0
        for text, ending in cell.findall(self.text):
            if row in values and (place == column or (place < column and ending != self.separator)):
                quote = '"' * ((place == column and text.startswith('"')) or self.separator in values[row])
                kept = text + self.separator * (column - place) if place < column else ""
                text = f"{kept}{quote}{values[row]}{quote}"
            pieces += [text, ending]
            row, place = (row, place + 1) if ending == self.separator else (row + 1, 0)
        return self.byte_order_mark + "".join(pieces).encode(self.encoding)


def cell(row: Row, column: int | None) -> str:
    return row[column].strip() if column is not None and column < len(row) else ""


def plain(text: str) -> str:
    """For matching: letter case, spacing, the form of accents and our own formula guard make no difference."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removeprefix("'")


def number(text: str) -> float | None:
    """A decimal with a point or a comma. 1,000 could be either, and +5 could mean a change, so they are none."""
    text = plain(text)
    if re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text) and not re.fullmatch(r"[1-9]\d*,\d{3}", text):
        return float(text.replace(",", "."))
    return None


def for_excel(rows: Iterable[Iterable[str | float | None]]) -> bytes:
    """CSV with a byte order mark, which tells Excel that it is UTF-8, and with no text that it takes for a formula."""

    def shown(value: str | float | None) -> str:
        if isinstance(value, str):
            return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + value
        return "" if value is None else f"{value:.10g}"

    out = io.StringIO()
    csv.writer(out).writerows(map(shown, row) for row in rows)
    return out.getvalue().encode("utf-8-sig")
