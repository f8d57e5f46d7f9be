"""Small automatic changes to an answer: wrong ones for the checks to catch, and harmless ones to let pass."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

from ..notebook.statements import Function
from .regions import Region

OTHER_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult], ast.Sub: [ast.Add, ast.Mult], ast.Mult: [ast.Add, ast.Div],
    ast.Div: [ast.Mult, ast.FloorDiv], ast.FloorDiv: [ast.Div], ast.Mod: [ast.FloorDiv], ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult], ast.BitAnd: [ast.BitOr], ast.BitOr: [ast.BitAnd], ast.And: [ast.Or], ast.Or: [ast.And],
    ast.Gt: [ast.GtE, ast.Lt], ast.GtE: [ast.Gt, ast.LtE], ast.Lt: [ast.LtE, ast.Gt], ast.LtE: [ast.Lt, ast.GtE],
    ast.Eq: [ast.NotEq], ast.NotEq: [ast.Eq], ast.Is: [ast.IsNot], ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn], ast.NotIn: [ast.In],
}  # fmt: skip


class Variant(NamedTuple):
    label: str
    function: str


def mutants(solution: Function, region: Region) -> Iterator[Variant]:
    """Each is labelled by its changed line."""
    function = copy.deepcopy(solution)
    vocabulary = Vocabulary(function)

    def visit(parent: ast.AST, statement: ast.AST) -> Iterator[Variant]:
        for name, value in ast.iter_fields(parent):
            for index, node in enumerate(list(value) if isinstance(value, list) else [value]):
                if not isinstance(node, ast.AST):
                    continue
                owner = node if isinstance(node, ast.stmt) else statement
                if region.start < getattr(node, "lineno", 0) < region.end:
                    for replacement in _replacements(node, vocabulary):
                        _put(parent, name, index, replacement)
                        if isinstance(replacement, ast.Pass):
                            label = f"drop {_first_line(node)}"
                        else:
                            label = _first_line(replacement if owner is node else owner)
                        yield Variant(label, ast.unparse(function))
                    _put(parent, name, index, node)
                yield from visit(node, owner)

    yield from visit(function, function)


def _first_line(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]


def _put(parent: ast.AST, name: str, index: int, node: ast.AST) -> None:
    if isinstance(place := getattr(parent, name), list):
        place[index] = node
    else:
        setattr(parent, name, node)


class Vocabulary:
    """What a function mentions, and so what its author might mix up."""

    def __init__(self, function: Function) -> None:
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        self.assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        self.parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        self.variables = sorted((self.assigned | self.parameters) - {"self"})
        self.attributes = sorted(
            {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) == "self"}
        )
        keys = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
        self.keys = sorted({key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)})


def _replacements(node: ast.AST, vocabulary: Vocabulary) -> Iterator[ast.AST]:
    def changed(**fields: object) -> ast.AST:
        twin = copy.copy(node)
        vars(twin).update(fields)
        return twin

    if isinstance(node, ast.stmt) and not isinstance(node, ast.Pass):
        yield ast.Pass()
    match node:
        case ast.BinOp() | ast.AugAssign() | ast.BoolOp():
            yield from (changed(op=other()) for other in OTHER_OPERATORS.get(type(node.op), []))
            if isinstance(node, ast.BinOp):
                yield from (node.left, node.right)
        case ast.Compare(ops=[first, *rest]):
            yield from (changed(ops=[other(), *rest]) for other in OTHER_OPERATORS[type(first)])
        case ast.UnaryOp(operand=inner) | ast.Attribute(attr="T", value=inner):
            yield inner
        case ast.Constant(value=bool(truth)):
            yield changed(value=not truth)
        case ast.Constant(value=int(number) | float(number)):
            yield from (changed(value=number + step) for step in (1, -1))
        case ast.Constant(value=str(key)) if key in vocabulary.keys:
            yield from (changed(value=other) for other in vocabulary.keys if other != key)
        case ast.Name(ctx=ast.Load()) if node.id in vocabulary.variables:
            yield from (changed(id=other) for other in vocabulary.variables if other != node.id)
        case ast.Attribute(value=ast.Name(id="self")):
            yield from (changed(attr=other) for other in vocabulary.attributes if other != node.attr)


def harmless_rewrites(solution: Function, *, may_print: bool) -> Iterator[Variant]:
    function = copy.deepcopy(solution)
    yield Variant("reformatted, without markers", ast.unparse(function))
    if may_print:
        function.body.insert(0, ast.parse("print('debugging')").body[0])
        yield Variant("with a print", ast.unparse(function))
    vocabulary = Vocabulary(function)
    declared = {name for n in ast.walk(function) if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and node.id in vocabulary.assigned - vocabulary.parameters - declared:
            node.id += "_renamed"
    yield Variant("with its variables renamed", ast.unparse(function))
