"""Spreadsheets as people save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from datetime import datetime

from dateutil import parser

from ..core.errors import GradekitError
from .names import plain
from .records import SheetFile

SEPARATORS = ",;\t|"
GROUPED = re.compile(r"[1-9]\d{0,2}(?P<separator>[,.' ’])\d{3}(?:(?P=separator)\d{3})*(?:(?!(?P=separator))[.,]\d+)?")
Row = list[str]


class Sheet:
    """The header is the first row that `is_header` accepts, with whichever separator makes it do so."""

    def __init__(self, file: SheetFile, is_header: Callable[[Row], bool], wanted: str) -> None:
        from bs4 import UnicodeDammit

        self.name = file.name
        if file.content.startswith((b"PK", b"\xd0\xcf")):
            raise GradekitError(f"{self.name} is a workbook. Save it as CSV")
        decoded = UnicodeDammit(file.content, user_encodings=["utf-8", "windows-1252"])
        text, self.encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
        self.has_byte_order_mark = len(decoded.markup) < len(file.content)
        for self.separator in SEPARATORS:
            try:
                self.rows = list(
                    csv.reader(io.StringIO(text, newline=""), delimiter=self.separator, skipinitialspace=True)
                )
            except csv.Error as error:
                raise GradekitError(f"{self.name} cannot be read as CSV: {error}") from None
            self.start = next((at for at, row in enumerate(self.rows) if is_header(list(map(plain, row)))), -1)
            if self.start >= 0:
                self.titles = [title.strip() for title in self.rows[self.start]]
                self.header = list(map(plain, self.titles))
                return
        raise GradekitError(f"{self.name} has no header row with {wanted}")

    def body(self) -> list[tuple[int, Row]]:
        """The rows under the header that hold anything, with the numbers that a spreadsheet shows."""
        below = enumerate(self.rows[self.start + 1 :], self.start + 2)
        rows = [(line, row) for line, row in below if any(map(str.strip, row)) and list(map(plain, row)) != self.header]
        for line, row in rows:
            if any(map(str.strip, row[len(self.header) :])):
                mend = f"Put quotes around text with a {self.separator!r}"
                raise GradekitError(f"{self.name}, row {line}: it has more cells than the header. {mend}")
        return rows

    def column(self, *names: str) -> int | None:
        """The one that has any of these names."""
        found = [at for at, name in enumerate(self.header) if name in names]
        if len(found) > 1:
            raise GradekitError(f"{self.name} has two columns called {names[0]}. Delete one")
        return found[0] if found else None

    def written(self, rows: Iterable[Row], quoting: int) -> bytes:
        """In this sheet's manner. A legacy encoding becomes UTF-8, which is what an LMS reads."""
        out = io.StringIO()
        csv.writer(out, delimiter=self.separator, quoting=quoting).writerows(rows)  # type: ignore[arg-type]
        if self.encoding.startswith("utf-16"):
            return out.getvalue().encode("utf-16")
        return out.getvalue().encode("utf-8-sig" if self.has_byte_order_mark else "utf-8")


def cell(row: Row, column: int | None) -> str:
    return row[column].strip() if column is not None and column < len(row) else ""


def number(text: str) -> float | None:
    """A decimal with a point or a comma. 1,000 could be either, and +5 could mean a change, so they are none."""
    text = plain(text)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        return None
    if re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", text):
        return float(text.replace(",", "."))
    if grouped := GROUPED.fullmatch(text):
        return float(text.replace(grouped["separator"], "").replace(",", "."))
    return None


def moment(text: str) -> datetime:
    """A date that can be read in one way only. With no time of day, it means the day's end."""
    defaults = (datetime(2000, 1, 1, 23, 59, 59), datetime(2004, 3, 2, 23, 59, 59))
    orders = [False] if re.match(r"\d{4}\b", text) else [False, True]
    try:
        readings = {parser.parse(text, default=default, dayfirst=order) for default in defaults for order in orders}
        start_of_day = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=orders[-1])
    except (ValueError, OverflowError):
        readings = set()
    if len(readings) != 1 or start_of_day.tzinfo:
        raise ValueError(f"{text!r} is no date, or more than one. Write it as 2026-12-01 23:59, with no time zone")
    end_of_day = readings.pop()
    found: datetime = start_of_day if end_of_day.hour == start_of_day.hour else end_of_day
    return found


def as_text(value: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def for_excel(rows: Iterable[Iterable[str | float | None]]) -> bytes:
    """CSV with a byte order mark, which tells Excel that it is UTF-8."""

    def shown(value: str | float | None) -> str:
        if isinstance(value, str):
            return as_text(value)
        return "" if value is None else f"{value:.10g}"

    out = io.StringIO()
    csv.writer(out).writerows(map(shown, row) for row in rows)
    return out.getvalue().encode("utf-8-sig")
