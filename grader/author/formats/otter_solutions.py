"""Otter's markers inside a cell: what the solution is, and what students get in its place."""

import ast
import re

from ...notebook.syntax import is_python, parse
from ..regions import Pairing

DROPPED = ("# SOLUTION NO PROMPT", "# BEGIN PROMPT", "# END PROMPT", "# SEED")
LINE_MARKER = re.compile(r"# ?SOLUTION( NO PROMPT)?")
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
    """Otter blanks only the marked line. Where that leaves part of a statement behind, the rest of it goes too."""
    blank = _blanked_by_line(text)
    return blank if is_python(blank) or not is_python(text) else _blanked_by_line(_on_one_line(text))


def _on_one_line(text: str) -> str:
    """With each marked statement that has several lines written on one."""
    lines = text.split("\n")
    simple = [node for node in ast.walk(parse(text)) if isinstance(node, ast.stmt) and not hasattr(node, "body")]
    for node in sorted(simple, key=lambda node: -node.lineno):
        own = lines[node.lineno - 1 : node.end_lineno]
        if len(own) > 1 and (marker := next(filter(None, map(LINE_MARKER.search, own)), None)):
            lines[node.lineno - 1 : node.end_lineno] = [f"{own[0][: node.col_offset]}{ast.unparse(node)} {marker[0]}"]
    return "\n".join(lines)


def _blanked_by_line(text: str) -> str:
    kept, pairing = [], Pairing()
    for number, line in enumerate(text.split("\n"), 1):
        bare, indent = line.strip(), line.removesuffix(line.lstrip())
        if re.match(r"#+ *BEGIN SOLUTION", bare):
            pairing.open(number)
            kept += [] if "NO PROMPT" in bare else [f"{indent}..."]
        elif re.search(r"# *END SOLUTION[ #]*$", bare):
            pairing.close(number)
        elif pairing.start or bare.endswith(DROPPED):
            continue
        elif LINE_MARKER.search(line):
            assigned = ASSIGNED.match(line)
            kept.append(f"{assigned[0]} ..." if assigned else f"{indent}...")
        else:
            kept.append(line)
    pairing.finish()
    return "\n".join(kept)


def seed_lines(text: str) -> str:
    """Students do not get these, so the grader runs them before the answer."""
    return "\n".join(line.strip() for line in text.split("\n") if line.rstrip().endswith("# SEED"))
