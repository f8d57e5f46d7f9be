"""Splits an assertion's condition into holes, which the child evaluates, and the rest, which the grader does."""

import ast
from abc import ABCMeta
from collections.abc import Callable

from ..core.outline import TESTER
from ..sandbox.testing import name_of
from .formats.draft import RECORDED
from .libraries import resolved

MOST_HOLES = 2  # More could be broadcast against each other into an array that fills the memory.
# What the grader may call on a child's values.
JUDGES = {
    *(f"builtins.{name}" for name in ("abs", "round")),
    *(f"math.{name}" for name in ("isclose", "fabs")),
    *(f"numpy.{name}" for name in ("isclose", "allclose", "array_equal", "all", "any", "abs", "round", "around")),
}
ASSERTERS = {
    f"numpy.testing.assert_{name}"
    for name in ("allclose", "equal", "array_equal", "almost_equal", "array_almost_equal", "approx_equal", "array_less")
}
# What an expected value may be made with.
MAKERS = {
    *(f"builtins.{name}" for name in ("set", "frozenset", "list", "tuple", "dict", "sorted", "range", "float", "int")),
    *(f"{module}.{name}" for module in ("numpy", "math") for name in ("pi", "e", "inf", "nan", "sqrt", "exp", "log")),
    *(f"numpy.{name}" for name in ("array", "arange", "zeros", "ones", "eye", "linspace")),
}


def tester_call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Constant(TESTER), method, ast.Load()), list(arguments), [])


class Condition:
    """`depth` is how many levels of the expression the grader takes on."""

    def __init__(self, node: ast.expr, depth: int, path_of: Callable[[ast.AST], str]) -> None:
        self.path_of = path_of
        self.holes: list[ast.expr] = []
        self.node = self._split(node, depth)

    @property
    def is_useful(self) -> bool:
        """A lone hole would leave the verdict to the child."""
        judged = self.node.operand if isinstance(self.node, ast.UnaryOp) else self.node
        return 0 < len(self.holes) <= MOST_HOLES and not isinstance(judged, ast.Name)

    def _split(self, node: ast.expr, depth: int) -> ast.expr:
        if self._is_constant(node):
            return self._constant(node)
        if depth and (split := self._type_test(node) or self._operation(node, depth)):
            return split
        return self._hole(node)

    def _hole(self, node: ast.expr) -> ast.expr:
        self.holes.append(node)
        return ast.Name(f"_{len(self.holes) - 1}", ast.Load())

    def _operation(self, node: ast.expr, depth: int) -> ast.expr | None:
        def split(part: ast.expr) -> ast.expr:
            return self._split(part, depth - 1)

        match node:
            case ast.UnaryOp(op=ast.Not()):
                return ast.UnaryOp(node.op, self._split(node.operand, depth))
            case ast.Compare() if not _compares_identities(node):
                return ast.Compare(split(node.left), node.ops, list(map(split, node.comparators)))
            case ast.BinOp(op=ast.Sub() | ast.Div()):
                return ast.BinOp(split(node.left), node.op, split(node.right))
            case ast.Call(func=ast.Attribute(attr="all" | "any", value=ast.Compare() as inner) as method, args=[]):
                if not node.keywords and not _compares_identities(inner):
                    return ast.Call(ast.Attribute(self._split(inner, depth), method.attr, ast.Load()), [], [])
            case ast.Call() if (path := self.path_of(node.func)) in JUDGES | ASSERTERS:
                operands = 1 if "round" in path or path.endswith((".all", ".any")) else 2
                settings = [*node.args[operands:], *(keyword.value for keyword in node.keywords)]
                if all(map(self._is_constant, settings)) and not any(isinstance(a, ast.Starred) for a in node.args):
                    keywords = [ast.keyword(keyword.arg, self._constant(keyword.value)) for keyword in node.keywords]
                    call = ast.Call(self._constant(node.func), list(map(split, node.args)), keywords)
                    return ast.Compare(call, [ast.Is()], [ast.Constant(None)]) if path in ASSERTERS else call
        return None

    def _type_test(self, node: ast.expr) -> ast.expr | None:
        """The child names the value's class and its bases."""
        match node:
            case ast.Call(args=[value, kinds]) if self.path_of(node.func) == "builtins.isinstance":
                if names := self._classes(kinds):
                    return self._asking(f"any(name in {{}} for name in {names!r})", value)
            case ast.Compare(left=ast.Call(args=[value]) as call, ops=[operator], comparators=[kinds]):
                is_many, names = isinstance(operator, ast.In | ast.NotIn), self._classes(kinds)
                fits = is_many == isinstance(kinds, ast.Tuple | ast.List | ast.Set)
                if names and fits and self.path_of(call.func) == "builtins.type":
                    if isinstance(operator, ast.Eq | ast.Is | ast.In):
                        return self._asking(f"{{}}[0] in {names!r}", value)
                    if isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn):
                        return self._asking(f"{{}}[0] not in {names!r}", value)
        return None

    def _asking(self, question: str, value: ast.expr) -> ast.expr:
        return ast.parse(question.format(ast.unparse(self._hole(tester_call("kinds", value)))), mode="eval").body

    def _classes(self, node: ast.expr) -> list[str]:
        """Nothing unless each is a library's, and none counts classes as its own that do not derive from it."""
        parts = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
        kinds = [resolved(path) if (path := self.path_of(part)) else None for part in parts]
        is_nominal = all(isinstance(k, type) and (type(k) is type or _is_concrete(k)) for k in kinds)
        return [name_of(kind) for kind in kinds if kind] if is_nominal else []

    def _is_constant(self, node: ast.AST) -> bool:
        if path := self.path_of(node):
            return path in MAKERS
        if isinstance(node, ast.Name | ast.Attribute | ast.Lambda | ast.Await | ast.NamedExpr):
            return isinstance(node, ast.Name) and node.id == RECORDED
        return all(map(self._is_constant, ast.iter_child_nodes(node)))

    def _constant(self, node: ast.expr) -> ast.expr:
        path_of = self.path_of

        class FromLibraries(ast.NodeTransformer):
            def visit(self, node: ast.AST) -> ast.AST:
                if path := path_of(node):
                    return ast.Call(ast.Name("library", ast.Load()), [ast.Constant(path)], [])
                return self.generic_visit(node)

        constant = FromLibraries().visit(ast.parse(ast.unparse(node), mode="eval").body)
        assert isinstance(constant, ast.expr)
        return constant


def _is_concrete(kind: type) -> bool:
    return type(kind) is ABCMeta and kind.__module__.startswith("sklearn.")


def _compares_identities(node: ast.Compare) -> bool:
    """Only None, True and False keep their identity on the way to the grader."""
    return any(
        isinstance(operator, ast.Is | ast.IsNot) and ast.unparse(other) not in ("None", "True", "False")
        for operator, other in zip(node.ops, node.comparators, strict=True)
    )
