"""Which names each top-level statement binds and uses, and so which statements a name needs."""

import __future__

import ast
import dis
import marshal
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from types import CodeType

from .syntax import PARSE_ERRORS, compiling

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom
READS = {dis.opmap[name] for name in dis.opmap if name in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")}


class Statement:
    def __init__(self, node: ast.stmt, filename: str, *, provided: bool = False) -> None:
        self.node, self.filename, self.provided = node, filename, provided
        self.binds: set[str] = set()  # Names that it defines or assigns into.
        self.calls_on: set[str] = set()  # Names whose methods it calls for their effect, as in table.append(1).
        self.calls: set[str] = set()
        self.classes: list[ast.ClassDef] = []
        pending: list[ast.AST] = [node]
        for part in pending:
            self._note(part)
            if not isinstance(part, Definition | ast.Lambda | ast.comprehension | ast.Assert):
                pending += ast.iter_child_nodes(part)

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Name(ctx=ast.Load()) | ast.Load() | ast.Constant():
                pass
            case ast.Name() | ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
                self.binds |= _root(node)
            case ast.Call(func=ast.Name(id="setattr"), args=[target, *_]):
                self.binds |= _root(target)
            case ast.Call(func=ast.Name(id=name)):
                self.calls.add(name)
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
                self.calls_on |= _root(method)
            case ast.alias():
                self.binds.add(node.asname or node.name.partition(".")[0])
            case _ if isinstance(node, Definition):
                self.binds.add(node.name)
                self.classes += [node] if isinstance(node, ast.ClassDef) else []

    @cached_property
    def code(self) -> CodeType:
        flags = __future__.annotations.compiler_flag  # So that a type hint needs nothing.
        try:
            with compiling():
                code: CodeType = compile(ast.Module([self.node], []), self.filename, "exec", flags, dont_inherit=True)
                return code
        except PARSE_ERRORS as error:
            line = getattr(error, "lineno", None) or self.node.lineno
            problem = getattr(error, "msg", "the code is nested too deeply")
            return compile("\n" * (line - 1) + f"raise SyntaxError({problem!r})", self.filename, "exec")

    @cached_property
    def marshalled(self) -> bytes:
        return marshal.dumps(self.code)

    @cached_property
    def uses(self) -> set[str]:
        return set(_global_names(self.code))


def statements_of(nodes: Iterable[ast.stmt], filename: str, *, provided: bool = False) -> Iterator[Statement]:
    for node in nodes:
        if isinstance(node, ast.Import):  # One missing library must not take the others on its line with it.
            for alias in node.names:
                yield Statement(ast.copy_location(ast.Import([alias]), node), filename, provided=provided)
        else:
            yield Statement(node, filename, provided=provided)


class Dependencies:
    def __init__(self, statements: list[Statement]) -> None:
        self.statements = statements
        self.binders: dict[str, list[Statement]] = defaultdict(list)
        modules = {name for statement in statements if isinstance(statement.node, Import) for name in statement.binds}
        called = {name for statement in statements for name in statement.calls}
        assigns = {
            statement.node.name: _globals_changed(statement.node) - modules
            for statement in statements
            if isinstance(statement.node, ast.FunctionDef) and statement.node.name in called and not statement.provided
        }
        for statement in statements:
            through_calls = {name for function in statement.calls for name in assigns.get(function, ())}
            for name in statement.binds | (statement.calls_on - modules) | through_calls:
                self.binders[name].append(statement)

    def needed_for(self, names: Iterable[str], given: Collection[str] = ()) -> list[Statement]:
        """The statements, in order, that these names depend on. Names in `given` come from elsewhere."""
        pending, seen, needed = [*names, "*"], set(given), set()
        for name in pending:
            if name not in seen:
                seen.add(name)
                for statement in self.binders.get(name, ()):
                    needed.add(statement)
                    pending += statement.uses
        return [statement for statement in self.statements if statement in needed]


def _root(node: ast.AST) -> set[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _globals_changed(function: ast.FunctionDef) -> set[str]:
    declared, local, changed = set[str](), set[str](), set[str]()
    for node in ast.walk(function):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                local.add(name)
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                changed |= _root(node)
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
                changed |= _root(method)
            case ast.Global():
                declared.update(node.names)
    return declared | (changed - local)


def _global_names(code: CodeType) -> Iterator[str]:
    """Read from the bytecode, where the compiler has already told global names from local ones."""
    yield from (instruction.argval for instruction in dis.get_instructions(code) if instruction.opcode in READS)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
