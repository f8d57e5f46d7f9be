"""Otter's markers inside a cell: what the solution is, and what students get in its place."""

import re

from ..regions import MarkerError

DROPPED = ("# SOLUTION NO PROMPT", "# BEGIN PROMPT", "# END PROMPT", "# SEED")
LINE_MARKER = re.compile(r"# ?SOLUTION")
TARGET = r"[\w.]+(?:\[.*?\])*"
ASSIGNED = re.compile(rf"\s*{TARGET}(?:\s*,\s*{TARGET})*,?\s*=(?!=)")


def without_ignored(text: str) -> str:
    kept, is_ignoring = [], False
    for line in text.split("\n"):
        is_ignoring = is_ignoring or line.strip().startswith("# BEGIN IGNORE")
        if not is_ignoring and not line.rstrip().endswith("# IGNORE"):
            kept.append(line)
        is_ignoring = is_ignoring and not line.rstrip().endswith("# END IGNORE")
    return "\n".join(kept)


def blanked(text: str) -> str:
    kept, start = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        bare, indent = line.strip(), line.removesuffix(line.lstrip())
        if bare.startswith("# BEGIN SOLUTION"):
            if start:
                raise MarkerError(
                    number, f"a nested marker: the region from line {start} is still open. Close it first"
                )
            start = number
            kept += [] if "NO PROMPT" in bare else [f"{indent}..."]
        elif bare.endswith("# END SOLUTION"):
            if not start:
                raise MarkerError(number, "a stray end marker. Add a start marker above it, or delete it")
            start = 0
        elif start or bare.endswith(DROPPED):
            continue
        elif LINE_MARKER.search(line):
            assigned = ASSIGNED.match(line)
            kept.append(f"{assigned[0]} ..." if assigned else f"{indent}...")
        else:
            kept.append(line)
    if start:
        raise MarkerError(start, "an unclosed start marker. Add an end marker below it, in the same cell")
    return "\n".join(kept)


def seed_lines(text: str) -> str:
    """Students do not get these, so the grader runs them before the answer."""
    return "\n".join(line.strip() for line in text.split("\n") if line.rstrip().endswith("# SEED"))
