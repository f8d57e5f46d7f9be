"""Otter's test cells, as cases of plain assertions, and its rules for sharing out points."""

import ast
import re
from typing import Any

import yaml
from nbformat import NotebookNode

from ...notebook.statements import Import, called_name
from ...notebook.syntax import Translator, parse
from ...sandbox.testing import without_layout
from ..regions import MarkerError
from .draft import THE_TESTER, DraftCase, as_points
from .otter_solutions import without_ignored

CONFIG = re.compile(r"(?s)\A\s*(?:\"\"\"|''')\s*# BEGIN TEST CONFIG(.*?)(?:\"\"\"|''');?\s*# END TEST CONFIG[^\n]*\n?")
HIDDEN_LINE = re.compile(r"(?i)\A\s*#[^\n]*hidden[^\n]*\n?")
GIVE_A_TRUTH = ("isinstance", "isclose", "allclose", "array_equal", "all", "any")


def read_case(cell: NotebookNode) -> tuple[DraftCase, float | None, str]:
    """With the points that it names, and its text for students."""
    text = without_ignored(cell.source)
    settings: dict[str, Any] = {}
    if config := CONFIG.match(text):
        text, settings = text[config.end() :], yaml.safe_load(config[1]) or {}
    elif marker := HIDDEN_LINE.match(text):
        text, settings = text[marker.end() :], {"hidden": True}
    try:
        nodes = parse(Translator().python_of(text)).body
    except SyntaxError as error:
        raise MarkerError(error.lineno or 1, f"this test does not parse: {error.msg}") from None
    case = DraftCase("", 0, bool(settings.get("hidden")), isolated=True, message=settings.get("failure_message") or "")
    imports = [node for node in nodes if isinstance(node, Import)]
    if function := _test_function([node for node in nodes if node not in imports]):
        arguments = [
            "globals()" if part.arg == "env" else f"globals().get({part.arg!r})" for part in function.args.args
        ]
        case.function, case.code = (
            function.name,
            f"{ast.unparse(ast.Module([*imports, function], []))}\n{function.name}({', '.join(arguments)})",
        )
    else:
        printed, result = _saved_output(cell)
        is_silenced = text.rstrip().endswith(";")
        case.code = _as_assertions([*nodes, ast.Pass()] if is_silenced else nodes, printed, result)
        text += "".join(f"\n# {line}" for line in (printed + result).rstrip().splitlines())
    return case, settings.get("points"), text.strip()


def _test_function(nodes: list[ast.stmt]) -> ast.FunctionDef | None:
    """Otter calls it with the notebook's values of its parameters. The call below it is only for the author."""
    match nodes:
        case [ast.FunctionDef() as function]:
            return function
        case [ast.FunctionDef() as function, ast.Expr(value=ast.Call() as call)] if called_name(call) == function.name:
            gives_nothing = not any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))
            return function if gives_nothing else None
    return None


def _saved_output(cell: NotebookNode) -> tuple[str, str]:
    outputs = cell.get("outputs", [])
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    results = [output.data for output in outputs if output.output_type == "execute_result"]
    return printed, "".join(result.get("text/plain", "") for result in results)


def _as_assertions(nodes: list[ast.stmt], printed: str, result: str) -> str:
    """A doctest: the cell must show what it showed when the source was saved."""
    lines, last = list(map(ast.unparse, nodes)), nodes[-1].value if nodes and isinstance(nodes[-1], ast.Expr) else None
    expected = without_layout(printed + result)
    if last and _gives_a_truth(last) and expected in ("True", ""):  # A source may have been saved without its outputs.
        is_claim = [isinstance(node, ast.Expr) and _gives_a_truth(node.value) for node in nodes]
        lines = [f"assert {line}" if claims else line for line, claims in zip(lines, is_claim, strict=True)]
    elif last or expected:
        value = lines.pop() if last else "None"
        lines.append(f"assert {THE_TESTER}.shown(({value}), {bool(printed)}) == {expected!r}")
    return "\n".join(lines)


def _gives_a_truth(node: ast.expr) -> bool:
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return True
        case ast.BoolOp():
            return all(map(_gives_a_truth, node.values))
    return isinstance(node, ast.Call) and called_name(node) in GIVE_A_TRUTH


def shared_out(total: Any, named: list[float | None]) -> list[float]:
    """Cases that name no points share what is left of the question's, or one point if nothing names any."""
    if isinstance(total, list):
        if len(total) != len(named):
            raise MarkerError(1, f"the question lists {len(total)} points for {len(named)} tests")
        total, named = None, total
    elif isinstance(total, dict):
        total = as_points(total.get("each", 1)) * len(named)
    total = None if total is None else as_points(total)
    named = [None if points is None else as_points(points) for points in named]
    given = sum(points for points in named if points is not None)
    if total is not None and given > total:
        raise MarkerError(1, "its tests name more points than the question has")
    if total is None:
        total = given or 1
    left = total - given
    return [float(left / named.count(None) if points is None else points) for points in named]
