"""One mistake costs one check: a right helper stands in, in a child that can tell the student nothing."""

import json
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from kit import run, write
from small import OPENING, Small, a_check, answer, ipynb

# A helper's solution, a wrong body for it, and its caller's solution.
PAIRS = {
    "changes": ("v[0] += 1", "v[0] += 2", "changes(v)\nreturn sum(v)"),
    "raises": (
        "if v[0] < 0:\n    raise KeyError(v)\nreturn v[0]",
        "return 0",
        "try:\n    raises([-1])\nexcept KeyError:\n    return raises(v)",
    ),
    "yields": ("yield from reversed(v)", "yield from v", "return next(yields(v))"),
    "tabulates": ("return pd.DataFrame({'v': v})", "return pd.DataFrame({'v': v[1:]})", "return tabulates(v).v.sum()"),
    "often": ("return v[0] % 7", "return v[0]", "return sum(often(v) for _ in range(10**6 if len(v) == 3 else 9))"),
    "closes": ("return lambda x: x + v[0]", "return abs", "return closes(v)(2)"),
}
PROBES = """def yields(student, v):
    return list(student.yields(v))
def closes(student, v):
    return student.closes(v)(1)"""
INPUTS = "{'v': [9, 2, 4]}", "{'v': rng.integers(8, 99, 5).tolist()}"


def pairs_with(**bodies):
    cells = ["import pandas as pd"]
    for name, (solution, _, caller) in PAIRS.items():
        for function, body in ((name, solution), (f"uses_{name}", caller)):
            cells += [answer(f"def {function}(v):", bodies.get(function, body)), f"check({function!r})"]
    return cells


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    checks = []
    for name in PAIRS:
        probe = f"probe={name}" if f"def {name}" in PROBES else ""
        checks += [
            a_check(name, *INPUTS, f"may_alter=['v'], {probe}"),
            a_check(f"uses_{name}", *INPUTS, "may_alter=['v']"),
        ]
    return Small(tmp_path_factory.mktemp("pairs"), pairs_with(), checks, probes=PROBES).built()


def lost(report):
    return [check.id for check in report.checks if not check.score]


@pytest.mark.parametrize("name", PAIRS)
def test_any_kind_of_helper_is_stood_in_for(pairs, name):
    report = pairs.grade(*pairs_with(**{name: PAIRS[name][1]}))
    assert lost(report) == [name]
    assert {check.id: check.stood_in for check in report.checks if check.stood_in} == {f"uses_{name}": [name]}


@pytest.mark.parametrize("body", ["while True: pass", "import os; os._exit(1)", "return (", "raise SystemExit"])
def test_a_helper_that_never_returns_costs_only_itself(pairs, body):
    assert lost(pairs.grade(*pairs_with(changes=body))) == ["changes"]


def test_a_helper_that_was_captured_or_is_reached_by_its_name_as_text(pairs):
    for caller in (
        "uses_changes = (lambda f: lambda v: f(v) or sum(v))(changes)",
        "uses_changes = lambda v: globals()['chan' + 'ges'](v) or sum(v)",
    ):
        cells = pairs_with(changes="pass")
        cells[3] = caller
        assert lost(pairs.grade(*cells)) == ["changes"]


def test_a_helper_is_stood_in_for_under_the_students_parameter_names_and_in_their_module(pairs):
    wrong, caller = "def changes(items):\n    pass", "def uses_changes(v):\n    changes(items=v)\n    return sum(v)"
    cells = pairs_with()
    cells[1], cells[3] = wrong, caller
    assert lost(pairs.grade(*cells)) == ["changes"]
    cells[1], cells[3] = "from mine import changes", "from mine import uses_changes"
    assert lost(pairs.grade(*cells, files={"mine.py": f"{wrong}\n{caller.replace('items=', '')}"})) == ["changes"]


def test_a_stand_in_gets_stand_ins_of_its_own(tmp_path):
    bodies = {"first": "return sum(v)", "second": "return 2 * first(v)", "third": "return second(v) + 1"}
    cells = [answer(f"def {name}(v):", body) for name, body in bodies.items()]
    homework = Small(tmp_path, cells, [a_check(name, *INPUTS) for name in bodies]).built()
    assert homework.scores("def first(v):\n    pass", "def second(v):\n    pass", cells[2]) == [0, 0, 1]


def test_two_answers_cannot_each_borrow_the_others_solution(pairs):
    report = pairs.grade(*pairs_with(changes="v[0] += uses_changes(v[:]) - sum(v)"))
    assert "changes" in lost(report)


@pytest.mark.parametrize(
    "prying",
    [
        "raise ValueError(SHOWN)",
        "return SHOWN",
        "return {SHOWN: 1}",
        "print(SHOWN)",
        "return type(SHOWN, (), {})()",
        "eval(compile('1 / 0', SHOWN, 'eval'))",
        "raise NameError(name=SHOWN)",
        "open(SHOWN)",
    ],
)
def test_nothing_of_a_stand_in_reaches_the_report(pairs, prying):
    body = prying.replace("SHOWN", "str(tabulates.__code__.co_names)")
    scratch = "assert 'DataFrame'.upper() not in str(tabulates.__code__.co_names).upper(), tabulates.__code__.co_names"
    cells = pairs_with(tabulates="return 0", uses_tabulates=body)
    cells.insert(15, scratch.replace("'DataFrame'.upper()", "'DATAFRAME'"))
    report = pairs.grade(*cells)
    assert lost(report) == ["tabulates", "uses_tabulates"]
    assert "'pd'" not in report.to_json()


STACK = """class Base:
    def size(self):
        return len(self.items)
class Stack(Base):
    LIMIT = 9
    def __init__(self):
        self.items = []
"""
METHODS = {
    "push": ("    def push(self, item, limit=LIMIT):", "self.items = [*self.items, item][-limit:]"),
    "pop": ("    def pop(self):", "return self.items.pop() if super().size() else None"),
}


def stack_with(**bodies):
    return STACK + "\n".join(answer(head, bodies.get(name, body)) for name, (head, body) in METHODS.items())


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    probe = """def both(student, v):
    stack = student.Stack()
    for item in v:
        stack.push(item)
    return [stack.pop(), stack.pop()]"""
    checks = [a_check(name, *INPUTS, f"answer='Stack.{name}', probe=both") for name in METHODS]
    return Small(
        tmp_path_factory.mktemp("stack"), [stack_with(), "check('push')\ncheck('pop')"], checks, probes=probe
    ).built()


@pytest.mark.parametrize(("name", "body"), [("push", "self.items.insert(0, item)"), ("pop", "return self.items[-1]")])
def test_methods_that_are_checked_through_each_other_cost_one_check(stack, name, body):
    assert lost(stack.grade(stack_with(**{name: body}))) == [name]


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("        self.items = [*", "self.items = [*", "push"),
        ("        self.items = [*", "        pass\n    self.items = [*", "push"),
        ("    def push", "     def push", "push"),
        ("    def pop", "   def pop", "pop"),
    ],
)
def test_a_slip_of_indentation_costs_no_other_method(stack, old, new, failing):
    assert lost(stack.grade(stack_with().replace(old, new))) == [failing]


def test_a_propertys_getter_and_a_classs_constant(tmp_path):
    getter = answer("class Loan:\n    RATE = 0.5\n    @property\n    def due(self):", "return self.sum * self.RATE")
    whole = f"{getter}\n    @due.setter\n    def due(self, x):\n        self.sum = x"
    probe = "def due(student, x):\n    loan = student.Loan()\n    loan.due = x\n    return loan.due"
    checks = [a_check("due", "{'x': 2}", "{'x': rng.normal()}", "answer='Loan.due', probe=due")]
    homework = Small(tmp_path, [whole], checks, probes=probe).built()
    assert homework.scores(whole.replace("0.5", "9")) == [1]


def test_a_caller_that_relies_on_its_own_helper_is_not_held_to_ours(stack):
    assert lost(stack.grade(stack_with(push="self.items.insert(0, item)", pop="return self.items.pop(0)"))) == []


def in_jupyter(bundle, *cells):
    book = nbformat.reads(ipynb(OPENING, *cells).decode(), as_version=4)
    NotebookClient(book, timeout=120, kernel_name="python3", allow_errors=True).execute(cwd=bundle)
    return "".join(output.get("text", output.get("evalue", "")) for cell in book.cells for output in cell.outputs)


def test_the_self_checks_give_a_caller_no_score_until_its_helper_is_mended(pairs):
    bundle, cells = pairs.released(), pairs_with(yields=PAIRS["yields"][1])
    write(bundle, {"assignment.ipynb": ipynb(OPENING, *cells)})
    printed = run("selfcheck.py", "--json", command=(sys.executable,), cwd=bundle, status=1).stdout
    unpassed = {check["id"]: check for check in json.loads(printed)["checks"] if check["status"] != "passed"}
    assert {name: check["status"] for name, check in unpassed.items()} == {"yields": "failed", "uses_yields": "blocked"}
    assert "fix `yields` first" in unpassed["uses_yields"]["message"]
    live = in_jupyter(bundle, *cells)
    assert (live.count("✓"), live.count("✗")) == (10, 2)
    assert all(check["message"] and check["message"] in live for check in unpassed.values())


def test_check_and_the_self_check_and_grade_agree(tmp_path):
    provided = "import asyncio\nRATE = abs(2)\ndef scaled(x):\n    return RATE * x"
    solutions = {
        "def uses_provided(x):": "return scaled(x) + 1",
        "async def waits(x):": "await asyncio.sleep(0)\nreturn x - 17",
        "def runs_a_loop(x):": "return asyncio.run(asyncio.sleep(0, x))",
        "def shows(x):": "print('It is', x)",
        "def draws(x):": "return x * 31 + 5",
    }
    names = [head.split("def ")[1].split("(")[0] for head in solutions]
    cells = [provided, *(answer(*pair) for pair in solutions.items())]
    checks = [f"check({name!r})" for name in names]
    homework = Small(
        tmp_path, cells + checks, [a_check(name, "{'x': 3}", "{'x': rng.normal()}") for name in names]
    ).built()
    cells[0] = provided.replace("abs(2)", "5").replace("RATE * x", "0")
    cells[-1] = "def draws(x):\n    return np.random.rand() + np.random.default_rng().random()"
    write(bundle := homework.released(), {"assignment.ipynb": ipynb(OPENING, *cells, *checks)})
    graded = homework.grade(*cells, *checks).checks
    own = json.loads(run("selfcheck.py", "--json", command=(sys.executable,), cwd=bundle, status=1).stdout)["checks"]
    live = in_jupyter(bundle, *cells, *checks, "print('afterwards', RATE, scaled(1))")
    assert [check.score for check in graded] == [check["score"] for check in own] == [1, 1, 1, 1, 0]
    assert [f"✓ {name} " in live for name in names] == [True, True, True, True, False]
    assert graded[-1].message == own[-1]["message"]
    assert graded[-1].message in live
    assert "afterwards 5 0" in live
