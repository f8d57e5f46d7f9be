"""People's names, as different systems spell them."""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Collection

from ..core.files import digest

DEVICE = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)[0-9¹²³]")  # To Windows, con.html is the console.


def plain(text: str) -> str:
    """For matching: letter case, spacing, the form of accents and our own formula guard make no difference."""
    return whole(" ".join(unicodedata.normalize("NFKC", text).casefold().split()).removeprefix("'"))


def whole(lms_id: str) -> str:
    """A column of ids with a gap in it comes back from pandas as 11.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", lms_id)


def words(name: str) -> frozenset[str]:
    """The same for "Doe, Jane" and "Jane Doe"."""
    return frozenset(re.split(r"[\s,_]+", plain(name))) - {""}


def squashed(name: str) -> str:
    """As Canvas writes a name in a file's: "Doe, Jane" is doejane."""
    return "".join(c for c in plain(name) if c == "_" or unicodedata.category(c)[0] in "LMN")


def slugs(keys: Collection[str]) -> dict[str, str]:
    """A file name of their own for each, also where letter case makes no difference."""
    alike = Counter(key.casefold() for key in keys)
    found = {}
    for key in keys:
        text = key.encode(sys.getfilesystemencoding(), "replace").decode(sys.getfilesystemencoding())
        slug = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "_-" else "_" for c in text)[:48]
        is_fit = slug == key and alike[key.casefold()] == 1 and not DEVICE.fullmatch(slug)
        found[key] = slug if is_fit else f"{slug}-{digest(key)[:6]}"
    return found
