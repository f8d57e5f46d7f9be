"""A top-level statement, and the names that its text shows it to bind and use.

These are guesses. They choose what to try first and what to say, and never decide that an answer fails.
"""

import __future__

import ast
import copy
import dis
import marshal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from types import CodeType

from ..core.target import Target
from .syntax import PARSE_ERRORS, compiled, walk

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom
ANYTHING = "*"  # What `from module import *` binds.
READS = {dis.opmap[name] for name in dis.opmap if name in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")}


class Statement:
    def __init__(self, node: ast.stmt, filename: str, cell: int = 0, inner: Sequence[ast.stmt] = ()) -> None:
        """`inner` is the Python that a magic is given, such as the body of %%time."""
        self.node, self.filename, self.cell, self.inner = node, filename, cell, inner
        self.unreached = False  # Jupyter would stop at a syntax error before it.
        self.binds: set[str] = set()
        self.changes: set[str] = set()  # Names that it assigns into, as in table[0] = 1.
        self.calls_on: set[str] = set()  # Names whose methods it calls for their effect, as in table.append(1).
        self.calls: list[ast.Call] = []
        self.defines: dict[Target, Definition] = {}
        pending: list[ast.AST] = [node, *inner]
        for part in pending:
            self._note(part)
            if not isinstance(part, Definition | ast.Lambda | ast.comprehension):
                pending += ast.iter_child_nodes(part)
        if self.magic and self.magic[1].isidentifier():  # As in %%add_to Class.
            functions = {target.owner: part for target, part in self.defines.items() if isinstance(part, Function)}
            self.defines |= {Target(self.magic[1], name): function for name, function in functions.items()}
            if functions:
                self.changes.add(self.magic[1])

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Name(ctx=ast.Load()) | ast.Load() | ast.Constant():
                pass
            case ast.Name(id=name):
                self.binds.add(name)
            case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
                self.changes |= root_of(node)
            case ast.Call():
                self.calls.append(node)
                if called_name(node) == "setattr" and node.args:
                    self.changes |= root_of(node.args[0])
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
                self.calls_on |= root_of(method)
            case ast.alias():
                self.binds.add(node.asname or node.name.partition(".")[0])
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.binds.add(node.name)
                self.defines[Target(node.name)] = node
                for member in node.body:
                    if isinstance(node, ast.ClassDef) and isinstance(member, Function):
                        self.defines[Target(node.name, member.name)] = member

    @cached_property
    def magic(self) -> tuple[str, str] | None:
        """Its name and the rest of its line."""
        arguments = magic_arguments(self.node)
        return (arguments[0], arguments[1].strip()) if arguments else None

    @property
    def writes(self) -> set[str]:
        return self.binds | self.changes | self.calls_on

    @property
    def may_bind_anything(self) -> bool:
        return bool(self.magic) or ANYTHING in self.binds

    @property
    def only_defines(self) -> bool:
        return isinstance(self.node, Definition | Import)

    @property
    def modules(self) -> list[str]:
        """Those that it imports."""
        if self.magic and self.magic[0] == "pylab":
            return ["pylab"]
        if isinstance(self.node, ast.ImportFrom):
            return [self.node.module] if self.node.module and not self.node.level else []
        return [alias.name for alias in self.node.names] if isinstance(self.node, ast.Import) else []

    @cached_property
    def shape(self) -> str:
        """The same for two statements that differ only in layout and comments."""
        try:
            return ast.dump(self.node)
        except PARSE_ERRORS:
            return str(id(self))

    @cached_property
    def code(self) -> CodeType:
        return compiled(ast.Module([self.node], []), self.filename)

    @cached_property
    def marshalled(self) -> bytes:
        return marshal.dumps(self.code)

    @cached_property
    def fallback(self) -> bytes:
        """A version that needs fewer names, or nothing if there is none.

        Its type hints are left unevaluated, as Python 3.14 leaves them. A class is also rid of any line of a method
        that has slipped out into its body.
        """
        node = self.node
        if isinstance(node, ast.ClassDef):
            kept = [part for part in node.body if isinstance(part, Definition) or not _mentions_self(part)]
            if kept and kept != node.body:
                node = copy.copy(node)
                node.body = kept
        if node is self.node and not any(map(_has_hint, walk(node))):
            return b""
        try:
            return marshal.dumps(compiled(ast.Module([node], []), self.filename, __future__.annotations.compiler_flag))
        except PARSE_ERRORS:
            return b""

    @cached_property
    def uses(self) -> set[str]:
        """A type hint is no use."""
        names = set(_global_names(marshal.loads(self.fallback) if self.fallback else self.code))
        for node in self.inner:
            with suppress(*PARSE_ERRORS):
                names |= Statement(node, self.filename).uses
        return names


def magic_arguments(node: ast.stmt) -> list[str]:
    """What IPython made of a magic: its name, its line and, for a cell magic, its body."""
    match getattr(node, "value", None):
        case ast.Call(func=ast.Attribute(attr="run_line_magic" | "run_cell_magic"), args=[_, _, *_] as arguments):
            texts = [part.value for part in arguments if isinstance(part, ast.Constant) and isinstance(part.value, str)]
            return texts if len(texts) == len(arguments) else []
    return []


def called_name(call: ast.Call) -> str:
    """The function's name, less any module or object before it."""
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def root_of(node: ast.AST) -> set[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def _has_hint(node: ast.AST) -> bool:
    return bool(getattr(node, "annotation", None) or getattr(node, "returns", None))


def _mentions_self(node: ast.stmt) -> bool:
    parts = walk(node)
    has_its_own = any(isinstance(part, ast.arg) and part.arg == "self" for part in parts)
    return not has_its_own and any(isinstance(part, ast.Name) and part.id == "self" for part in parts)


def _global_names(code: CodeType) -> Iterator[str]:
    """Read from the bytecode, where the compiler has already told global names from local ones."""
    argument, instructions = 0, code.co_code  # dis.get_instructions would take ten times as long.
    for operation, byte in zip(instructions[::2], instructions[1::2], strict=True):
        argument |= byte
        if operation in READS:
            yield code.co_names[argument >> 1 if operation == dis.opmap["LOAD_GLOBAL"] else argument]
        argument = argument << 8 if operation == dis.EXTENDED_ARG else 0
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
