"""Saves what can be saved of code that does not compile, so that a slip costs only the answer that it is in."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from .cells import Cell
from .syntax import Translator, error_in

MOST_JOINS = 20
FIRST_CODE = re.compile(r"(?m)^([ \t]*)[^\s#].*")
DEFINITION = re.compile(r"(?m)^([ \t]*)(?:async[ \t]+)?(def|class)[ \t]+(\w+)")
METHOD = re.compile(r"( +)(?:async +)?def +\w+ *\( *(?:self|cls)\b")
TOP_LEVEL = re.compile(r"(class|def|async)\b|@")
MISALIGNED = "\0"  # No Python compiles with this in it.
CONTINUATION = re.compile(r"(else|elif|except|finally)\b|[\s#)\]}]|$")


def mended(source: str, *, stubs: bool = True) -> str:
    """Keep each block that compiles, on its own lines. With `stubs`, a function that does not raises its error."""
    first = FIRST_CODE.search(source)
    if first and first[1]:
        source = re.sub(f"(?m)^{first[1]}", "", source)
    return "\n".join(_mended(_realigned(source.split("\n")), "", stubs))


def rejoined(cells: list[Cell], translator: Translator) -> list[Cell]:
    """Put a class or a function that was split over two cells together again."""

    def compiles(source: str) -> bool:
        return error_in(translator.python_of(source)) is None

    whole: list[Cell] = []
    attempts = 0
    for cell in cells:
        if not (first := FIRST_CODE.search(cell.source)):
            continue
        if whole and first[1] and attempts < MOST_JOINS:
            attempts += 1
            joined = f"{whole[-1].source}\n{cell.source}"
            is_method = re.match(r"\s+(async )?def \w+\(\s*self\b", cell.source[first.start() :])
            is_half = is_method or not compiles(cell.source) or not compiles(whole[-1].source)
            if is_half and compiles(joined):
                whole[-1] = whole[-1]._replace(source=joined)
                continue
        whole.append(cell)
    return whole


def _realigned(lines: list[str]) -> list[str]:
    """Move a wrongly indented line into the method that it belongs to, marked so that this method still fails."""
    lines = list(lines)
    starts = [at for at, line in enumerate(lines) if TOP_LEVEL.match(line)]
    for start, end in pairwise([*starts, len(lines)]):
        indents = {at: found[1] for at in range(start, end) if (found := METHOD.match(lines[at]))}
        if not indents or not lines[start].startswith("class"):
            continue
        usual = Counter(indents.values()).most_common(1)[0][0]
        in_string = False
        for at in range(min(indents), max(indents) + 1):
            line = lines[at]
            if at in indents and 0 < abs(len(indents[at]) - len(usual)) < len(usual):
                lines[at] = f"{usual}{line.lstrip()}{MISALIGNED}"
            elif not (in_string or line.startswith(usual) or at in indents) and line.strip()[:1] not in "#)]}":
                lines[at] = f"{usual} {MISALIGNED}"
            in_string ^= _opens_or_closes_a_string(line)
    return lines


def _opens_or_closes_a_string(line: str) -> bool:
    return (line.count('"""') + line.count("'''")) % 2 == 1


def _mended(lines: list[str], indent: str, stubs: bool) -> Iterator[str]:
    opening = "class Owner:\n" if indent else ""
    for block in _blocks(lines, indent):
        text = "\n".join(block)
        error = error_in(opening + text) if FIRST_CODE.search(text) else None
        if MISALIGNED in text and indent:
            error = IndentationError("the line is not indented as its neighbours are")
            error.lineno = text.count("\n", 0, text.index(MISALIGNED)) + 2
        defined = DEFINITION.search(text)
        if error is None:
            yield from block
        elif not defined or defined[1] != indent:
            yield from [""] * len(block)
        elif defined[2] == "class" and not indent and (method := DEFINITION.search(text, defined.end())) and method[1]:
            body = text.count("\n", 0, defined.start()) + 1
            header = block[:body]
            if error_in("\n".join([*header, " pass"])):
                header = [""] * (body - 1) + [f"class {defined[3]}: raise SyntaxError({error.msg!r})"]
                yield from header + [""] * (len(block) - body)
            else:
                yield from header + list(_mended(block[body:], method[1], stubs=True))
        elif stubs:
            line = min(max((error.lineno or 1) - opening.count("\n"), 1), len(block))
            stub = f"{indent}def {defined[3]}(*_, **__): raise {type(error).__name__}({error.msg!r})"
            yield from [""] * (line - 1) + [stub] + [""] * (len(block) - line)
        else:
            yield from [""] * len(block)


def _blocks(lines: list[str], indent: str) -> Iterator[list[str]]:
    block: list[str] = []
    in_string = decorated = False
    for line in lines:
        if not in_string and line.startswith(indent) and not CONTINUATION.match(line, len(indent)):
            if block and not decorated:
                yield block
                block = []
            decorated = line.startswith("@", len(indent))
        block.append(line)
        in_string ^= _opens_or_closes_a_string(line)
    yield block
