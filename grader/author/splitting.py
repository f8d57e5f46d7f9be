"""Rewrites a test so that the grader judges its assertions, and so that an answer cannot redefine what it uses."""

import ast
import copy
import re
from dataclasses import dataclass, field

from ..core.outline import TESTER, Assertion, Case, Expected, Hole
from ..notebook.reader import unwrapped
from ..notebook.statements import Definition, called_name
from ..notebook.syntax import Translator, parse
from ..sandbox.testing import CREDIT
from .conditions import ASSERTERS, Condition, tester_call
from .formats.draft import DraftCase
from .libraries import Libraries, resolved

DEPTHS = (9, 1)  # The splits to try, before an assertion is left whole.
COMPARERS = re.compile(r"assert.*|.*close|.*equals?")
PLAIN_CONTEXTS = re.compile(
    r"(\w+\.)*(patch(\.\w+)?|open|redirect_std(out|err)|StringIO|Temporary\w+|catch_warnings|errstate|printoptions)"
)


@dataclass
class Choices:
    """What running the reference has shown about one case. An assertion is known by its number in the text."""

    gives_credit: bool
    setbacks: dict[int, int] = field(default_factory=dict)  # How many of its splits have failed.
    recorded: dict[int, str] = field(default_factory=dict)
    as_written: bool = False
    expected: Expected | None = None


class Splitter:
    def __init__(self, draft: DraftCase, choices: Choices, libraries: Libraries) -> None:
        self.draft, self.choices, self.libraries = draft, choices, libraries
        self.tree = parse(unwrapped(Translator().python_of(draft.code), Translator()))
        self.function = next((n for n in self.tree.body if getattr(n, "name", None) == draft.function), None)
        self.local = _bound_in(self.tree, self.function)
        called = {
            called_name(n.value) for n in self.tree.body if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call)
        }
        self.run_at_once = {name for name in called if libraries.is_used_once(name)} | {draft.function}
        self.assertions: list[Assertion] = []
        self.numbers: list[int] = []  # Of each of those, among all that could be split.
        self.library: set[str] = set()
        self.seen = 0

    def case(self) -> Case:
        whole = self._code(splits=False)
        code = whole if self.choices.as_written else self._code(splits=True)
        return Case(
            points=self.draft.points,
            hidden=self.draft.hidden,
            isolated=self.draft.isolated,
            code=code,
            whole_code=whole,
            assertions=self.assertions,
            library=sorted(self.library),
            provided=sorted(
                self.libraries.provided & {n.id for n in ast.walk(self.tree) if isinstance(n, ast.Name)} - self.local
            ),
            expected=self.choices.expected,
            gives_credit=self.choices.gives_credit,
            message=self.draft.message,
        )

    def _code(self, *, splits: bool) -> str:
        self.seen = 0
        tree = copy.deepcopy(self.tree)
        last = tree.body[-1] if tree.body else None
        tree.body = self._block(tree.body, splits, is_certain=True)
        if self.choices.gives_credit and isinstance(last, ast.Expr) and tree.body[-1] is last:
            last.value = tester_call("note", ast.Constant(CREDIT), last.value)
        if not self.choices.as_written:
            Hardener(self).visit(tree)
        return ast.unparse(ast.fix_missing_locations(tree))

    def _block(self, nodes: list[ast.stmt], splits: bool, is_certain: bool) -> list[ast.stmt]:
        """It does not enter where a failed assertion could be caught, since that may be what the test wants."""
        block: list[ast.stmt] = []
        for node in nodes:
            if claims := self._claims(node):
                block += [self._checked(*claim, splits, is_certain) for claim in claims]
                block += self._block(node.orelse, splits, is_certain) if isinstance(node, ast.If) else []
                continue
            if isinstance(node, ast.For | ast.While | ast.If):
                node.body, node.orelse = (self._block(part, splits, False) for part in (node.body, node.orelse))
            elif isinstance(node, ast.FunctionDef) and node.name in self.run_at_once:
                may_return = any(isinstance(part, ast.Return) for part in ast.walk(node))
                node.body = self._block(node.body, splits, is_certain and not may_return)
            elif isinstance(node, ast.With) and all(_catches_nothing(item.context_expr) for item in node.items):
                node.body = self._block(node.body, splits, is_certain)
            elif isinstance(node, ast.Try) and all(
                isinstance(handler.body[-1], ast.Raise) for handler in node.handlers
            ):
                node.body, node.orelse = (self._block(part, splits, is_certain) for part in (node.body, node.orelse))
            block.append(node)
        return block

    def _claims(self, node: ast.stmt) -> list[tuple[ast.expr, ast.expr | None]]:
        """The conditions that must hold, each with the author's message."""
        match node:
            case ast.Assert(test=ast.BoolOp(op=ast.And(), values=parts)):
                return [(part, node.msg) for part in parts]
            case ast.Assert():
                return [(node.test, node.msg)]
            case ast.If(body=[ast.Raise(exc=ast.Call(args=[message]))]):
                match node.test:
                    case ast.BoolOp(op=ast.Or(), values=parts):
                        return [(_negated(part), message) for part in parts]
                return [(_negated(node.test), message)]
            case ast.Expr(value=ast.Call() as call) if self.path_of(call.func) in ASSERTERS:
                return [(call, None)]
        return []

    def _checked(self, test: ast.expr, message: ast.expr | None, splits: bool, is_certain: bool) -> ast.stmt:
        number, self.seen = self.seen, self.seen + 1
        if number in self.choices.recorded and isinstance(test, ast.Compare):
            test = ast.Compare(test.left, test.ops, [ast.Constant(self.choices.recorded[number])])
        text = _readable(test)
        conditions = [Condition(test, depth, self.path_of) for depth in DEPTHS[self.choices.setbacks.get(number, 0) :]]
        if splits and (condition := next((one for one in conditions if one.is_useful), None)):
            holes, judged, words = list(map(_hole, condition.holes)), ast.unparse(condition.node), _words(message)
            self.assertions.append(
                Assertion(text=text, condition=judged, holes=holes, message=words, required=is_certain)
            )
            self.numbers.append(number)
            return ast.Expr(tester_call("note", ast.Constant(len(self.assertions) - 1), *condition.holes))
        if isinstance(test, ast.Call) and self.path_of(test.func) in ASSERTERS:
            return ast.Expr(test)
        messages = [message] if message else []
        return ast.Assert(test, tester_call("why", ast.Constant(text), *messages))

    def path_of(self, node: ast.AST) -> str:
        return self.libraries.path_of(node, self.local)


class Hardener(ast.NodeTransformer):
    """Takes functions and classes straight from their libraries, and inspects whatever is compared."""

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.pattern):
            return node
        if (path := self.splitter.path_of(node)) and (callable(resolved(path)) or isinstance(node, ast.Name)):
            self.splitter.library.add(path)
            return tester_call("library", ast.Constant(path))
        if complaint := _complaint(node):
            node = ast.Assert(ast.Constant(False), complaint)
        elif isinstance(node, ast.Assert) and not node.msg:
            node.msg = tester_call("why", ast.Constant(ast.unparse(node.test)))
        elif isinstance(node, ast.Compare):
            operands = (node.left, *node.comparators)
            with_a_stranger = isinstance(node.ops[0], ast.NotEq) and any(map(_is_literal, operands))
            node.left, *node.comparators = (self._inspected(operand, with_a_stranger) for operand in operands)
        elif isinstance(node, ast.Call) and COMPARERS.fullmatch(called_name(node)):
            node.args = list(map(self._inspected, node.args))
        return self.generic_visit(node)

    def _inspected(self, node: ast.expr, by_inequality: bool = False) -> ast.expr:
        is_beyond_doubt = isinstance(node, ast.Constant | ast.Starred) or self.splitter.path_of(node)
        return node if is_beyond_doubt else tester_call("honest", node, ast.Constant(by_inequality))


def _bound_in(tree: ast.Module, function: ast.stmt | None) -> set[str]:
    """The parameters of Otter's test function are the notebook's names, and no new ones."""
    given = set(function.args.args) if isinstance(function, ast.FunctionDef) else set()
    bound = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.arg) and node not in given:
            bound.add(node.arg)
        elif isinstance(node, Definition | ast.ExceptHandler) and node.name:
            bound.add(node.name)
    return bound


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def _catches_nothing(context: ast.expr) -> bool:
    return isinstance(context, ast.Call) and bool(PLAIN_CONTEXTS.fullmatch(ast.unparse(context.func)))


def _negated(node: ast.expr) -> ast.expr:
    return (
        node.operand if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not) else ast.UnaryOp(ast.Not(), node)
    )


def _words(message: ast.expr | None) -> str:
    """What is fixed of an author's message."""
    match message:
        case ast.Constant(value=str(text)) | ast.BinOp(left=ast.Constant(value=str(text))):
            return text
        case ast.JoinedStr():
            return "".join(_words(part) or "..." for part in message.values)
    return ""


def _hole(node: ast.expr) -> Hole:
    """Without our own wrapping."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=owner), attr=method), args=[value, *flags]) if (
            owner == TESTER
        ):
            if method == "kinds":
                return Hole(ast.unparse(value), "kinds")
            is_hashed = method == "summary" and ast.unparse(flags[0]) == "True"
            return Hole(ast.unparse(value), "digest" if is_hashed else "text")
    return Hole(ast.unparse(node))


def _readable(node: ast.expr) -> str:
    if not isinstance(node, ast.Compare) or (hole := _hole(node.left)).reading == "value":
        return ast.unparse(node)
    expected = getattr(node.comparators[0], "value", "") if hole.reading == "text" else "the solution's value"
    return f"{hole.text} gives {expected or 'nothing'}"


def _complaint(node: ast.AST) -> ast.expr | None:
    """What a statement writes to standard error. nbgrader fails a test that does."""
    match node:
        case ast.Expr(value=ast.Call(args=[text, *_]) as call):
            streams = [ast.unparse(keyword.value) for keyword in call.keywords if keyword.arg == "file"]
            is_printed = called_name(call) == "print" and streams in (["sys.stderr"], ["stderr"])
            return text if is_printed or ast.unparse(call.func) == "sys.stderr.write" else None
    return None
