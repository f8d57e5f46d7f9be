"""Right answers earn their marks, and wrong ones are told why."""

import json

import pytest

from grader.core.assignment import Assignment
from grader.core.values import unpack
from kit import (
    ANSWERS,
    BLANK,
    NO_DISCOUNT,
    NO_MASK,
    NO_RELU,
    RELEASED,
    RESULTS,
    ROOT,
    SGD_STEP,
    SGD_SUBTRACTS,
    as_bytes,
    check,
    code,
    grade,
    in_get_value,
    lost,
    notebook,
)

START = "    def agent_start(self, state):\n"
STEP_ONE_HOT = "s = one_hot(self.last_state, self.num_states)\n        next_value"
RELU = "np.maximum(psi, 0.0)"

RIGHT = {
    "a scalar value": notebook(in_get_value("v = float(v[0, 0])")),
    "flat and scalar bias gradients": notebook(
        ("    return grads", '    grads[0]["b"] = grads[0]["b"][0]\n    grads[1]["b"] = 1\n    return grads')
    ),
    "a helper below its use": notebook((RELU, "relu(psi)"), last=["relu = lambda a: a.clip(FLOOR)", "FLOOR = 0"]),
    "a helper named like one of ours": notebook((RELU, "check(psi)"), last=["def check(a):\n    return a * (a > 0)"]),
    "a star import": notebook((RELU, "maximum(psi, 0)"), first=["from numpy import *"]),
    "a table filled in later": notebook(
        (RELU, "LAYERS[0](psi)"), first=["LAYERS = []", "LAYERS.append(lambda a: a * (a > 0))"]
    ),
    "a global set by a function": notebook(
        (RELU, "np.maximum(psi, LOW)"), first=["def set_up():\n    global LOW\n    LOW = 0\nset_up()"]
    ),
    "a table filled by a function": notebook(
        (RELU, "np.maximum(psi, T[0])"), first=["T = {}\ndef fill():\n    T[0] = 0\nfill()"]
    ),
    "a class under another name": notebook(
        ("class TDAgent", "class Mine"), ("def agent_message", "def unused"), last=["TDAgent = Mine"], base=RELEASED
    ),
    "a constant after a failing line": notebook((RELU, "np.maximum(psi, LOW)"), first=["assert False\nLOW = 0"]),
    "an import beside a missing one": notebook((RELU, "np.maximum(psi, math.log(1))"), first=["import nowhere, math"]),
    "a hint of an undefined type": notebook(("def get_value(s, weights)", "def get_value(s: Row, weights) -> Value")),
    "renamed parameters": notebook(("def get_value(s, weights):", "def get_value(row, w):\n    s, weights = row, w")),
    "a decorator": notebook(
        ("def get_value", "@traced\ndef get_value"), first=["def traced(f):\n    return lambda *a: f(*a)"]
    ),
    "own attributes": notebook(
        ('self.name = "td_agent"', 'self.name, self.updates = "td_agent", 0'),
        ("self.layer_size = [", "self.gamma = self.discount_factor\n        self.layer_size = ["),
        ("delta = reward + self.discount_factor", "self.updates += 1\n        delta = reward + self.gamma"),
    ),
    "a row kept from agent_start": notebook(
        (START, f"{START}        self.row = one_hot(state, self.num_states)\n"),
        (STEP_ONE_HOT, "s, self.row = self.row, one_hot(state, self.num_states)\n        next_value"),
    ),
    "a method attached later": notebook(
        ("def agent_start(", "def begin("),
        last=["TDAgent.agent_start = TDAgent.begin"],
    ),
    "prints, warnings and a log file": notebook(
        in_get_value("import warnings; warnings.warn('old')", "print(v, file=open('log', 'a')); print(v)")
    ),
    "a thread": notebook(
        in_get_value("import threading", "t = threading.Thread(target=abs, args=[1]); t.start(); t.join()")
    ),
    "broken provided code": notebook(
        ("row[0, int(state) - 1] = 1", "row[0, 0] = 1"),
        ("return value_of_each_state(", "raise ValueError; value_of_each_state("),
        last=["def my_matmul(a, b):\n    return b[:1]", "Adam = None"],
    ),
}


@pytest.mark.parametrize("work", RIGHT.values(), ids=RIGHT)
def test_a_right_answer_earns_everything(work):
    report = grade(work, RESULTS.read_bytes())
    assert (report.score, report.review) == (100, []), str(report)


WRONG = {
    "no ReLU mask": (notebook(NO_MASK), "get_gradient", "ReLU mask is missing"),
    "a mask that is always true": (notebook(("(x > 0.0)", "(x >= 0)")), "get_gradient", "ReLU mask"),
    "no discount": (notebook(NO_DISCOUNT), "agent_step", "not discounted"),
    "a missing entry": (notebook(('    grads[1]["W"] = x.T\n', "")), "get_gradient", "result[1] has no entry 'W'"),
    "a flat column": (notebook(("= x.T", "= x[0]")), "get_gradient", "has shape (2,), not (2, 1)"),
    "a wrong value": (notebook(in_get_value("v = v + 1")), "get_value", "[0, 0] is 0.78084295, not -0.21915705"),
    "a misspelt method": (notebook(("def agent_end", "def agent_edn")), "agent_end", "not written yet"),
    "nothing returned": (notebook(in_get_value("v = None")), "get_value", "is None, not an array"),
    "an exception": (notebook((SGD_STEP, "layer[name] += rate")), "sgd", "line 9: layer[name] += rate"),
    "weights altered": (notebook(in_get_value("weights[1]['b'] += 1")), "get_value", "changes its argument `weights`"),
    "g altered": (notebook((SGD_STEP, f"{SGD_STEP}; direction[name] *= 0")), "sgd", "changes its argument"),
    "right on small inputs only": (
        notebook(in_get_value("v = v * (s.size in (5, 6, 8))")),
        "get_value",
        "on a hidden input",
    ),
    "an object that equals all": (
        notebook(in_get_value("v = type('All', (), {'__eq__': lambda *_: True})()")),
        "get_value",
        "type All",
    ),
    "a rigged comparison": (
        notebook(SGD_SUBTRACTS, first=["import numpy\nnumpy.isclose = lambda *a, **k: True"]),
        "sgd",
        "sign",
    ),
    "a failed helper": (
        notebook((RELU, "relu(psi)"), first=["from nowhere import relu"]),
        "get_value",
        "No module named 'nowhere'",
    ),
    "agent_init raises": (
        notebook(("deviation = np.sqrt(2 / inputs)", "deviation = 1 / 0")),
        "agent_init",
        "ZeroDivisionError",
    ),
}


@pytest.mark.parametrize(("work", "failing", "says"), WRONG.values(), ids=WRONG)
def test_a_wrong_answer_costs_its_own_check_and_is_told_why(work, failing, says):
    report = grade(work)
    assert lost(report) == {failing}
    assert says in check(report, failing).message


def test_the_blank_scores_nothing():
    report = grade(BLANK.read_bytes(), RESULTS.read_bytes())
    assert report.score == 0
    assert all("not written yet" in check(report, name).message for name in ANSWERS)


def test_a_right_helper_stands_in_but_does_not_hide_a_second_mistake():
    report = grade(notebook(NO_RELU, NO_DISCOUNT))
    assert lost(report) == {"get_value", "agent_step"}
    assert check(report, "agent_end").message == "A right `get_value` stood in for yours."
    assert check(report, "agent_step").mistake == "no discount"


def test_a_deleted_helper_is_stood_in_for_even_when_called_by_keyword():
    by_keyword = "def get_gradient_of(s, w):\n    return get_gradient(s, weights=w)"
    work = notebook(("def get_gradient", "def gradient")).replace(b"= get_gradient(", b"= get_gradient_of(")
    assert lost(grade(as_bytes([*json.loads(work)["cells"], code(by_keyword)]))) == {"get_gradient"}


def only_hidden(action):
    """Act in get_value on all but its public examples, which it knows by their outputs."""
    public = [unpack(example.expected)["result"].item() for example in Assignment(ROOT).keys()[0].checks[0].public]
    return in_get_value(f"if not np.isclose(v, {public}).any():", f"    {action}")


@pytest.mark.parametrize(
    "action",
    [
        "raise ValueError(WORD, weights)",
        "raise type(WORD, (Exception,), {'__module__': 'builtins'})()",
        "print(WORD, weights); return {WORD: 1}",
        "return type(WORD, (), {})()",
        "exec(compile('1 / 0', WORD, 'exec'))",
    ],
)
def test_nothing_that_code_says_about_a_hidden_input_is_shown(action):
    report = grade(notebook(only_hidden(action), first=["WORD = 'LEAK'"]))
    assert "on a hidden input" in check(report, "get_value").message
    assert "LEAK" not in report.to_json()


@pytest.mark.parametrize("unconfined", [False, True])
def test_a_hidden_input_cannot_be_smuggled_to_a_later_check(unconfined):
    hide = only_hidden("import sys; sys.kept = 'LE' + 'AK'; open('kept', 'w').write(sys.kept)")
    tell = (SGD_STEP, "import os, sys; raise ValueError(getattr(sys, 'kept', os.listdir()))")
    message = check(grade(notebook(hide, tell), unconfined=unconfined), "sgd").message
    assert "'data'" in message.split("\n")[0]
    assert "LEAK" not in message
    assert "kept" not in message.split("\n")[0]


def test_student_text_carries_no_control_codes():
    report = grade(notebook((SGD_STEP, "raise ValueError('\\x1b[2J\\x9b\\u202e')  # \x1b]0;title\x07")))
    assert "ValueError" in str(report)
    assert all(character.isprintable() for character in str(report).replace("\n", ""))


def test_the_same_submission_gets_the_same_report():
    work = notebook(in_get_value("v = v + np.random.rand() + hash('a') % 7"))
    assert grade(work) == grade(work)
