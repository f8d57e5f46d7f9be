"""Printing that no encoding can refuse."""

import sys

PLAIN_MARKS = str.maketrans({"✓": "ok", "✗": "FAIL"})


def say(text: str) -> None:
    """A pipe on Windows takes only the local code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        text = text.translate(PLAIN_MARKS).encode(encoding, "replace").decode(encoding)
    print(text)
