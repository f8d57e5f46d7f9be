"""A damaged notebook loses only the answers that the damage really breaks."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit import (
    ANSWERS,
    BLANK,
    NO_MASK,
    RESULTS,
    SGD_STEP,
    SGD_SUBTRACTS,
    as_bytes,
    cells,
    check,
    code,
    grade,
    index_of,
    lost,
    notebook,
)


def split(at):
    found = cells()
    place = index_of(found, at)
    head, _, tail = found[place]["source"].partition(at)
    return as_bytes([*found[:place], code(head), code(at + tail), *found[place + 1 :]])


def version_3():
    old = [
        {"cell_type": cell["cell_type"], "input" if cell["cell_type"] == "code" else "source": cell["source"]}
        for cell in cells()
    ]
    return json.dumps({"nbformat": 3, "worksheets": [{"cells": old}]}).encode()


def indented(name):
    found = cells()
    cell = found[index_of(found, name)]
    cell["source"] = "\n".join(f"  {line}" for line in cell["source"].split("\n"))
    return as_bytes(found)


HARMLESS = {
    "a class split between methods": split("    def agent_step"),
    "a function split in its body": split('    grads[1]["W"] = x.T'),
    "cells in reverse": as_bytes(cells()[::-1]),
    "one cell for all": as_bytes([code("\n".join(cell["source"] for cell in cells() if cell["cell_type"] == "code"))]),
    "an indented cell": indented("def get_gradient"),
    "nbformat 3": version_3(),
    "UTF-16": notebook().decode().encode("utf-16"),
    "a byte that is not UTF-8": notebook(first=["# caf@"]).replace(b"caf@", b"caf\xe9"),
    "magics around an answer": notebook(("class SGD", "%%time\n%load_ext x\nfiles = !ls\nnp.dot?\nclass SGD")),
    "a timed constant": notebook(("psi, 0.0", "psi, LOW"), first=["%time LOW = 0"]),
    "a shell cell that looks like an answer": notebook(last=["%%bash\nget_value=1"]),
    "junk under an answer": notebook(("    return grads", "    return grads\n\nprint(get_gradient(s, ")),
    "a broken copy below": notebook(last=["def get_value(s, weights)\n    return 0"]),
    "a loop that defines a needed name": notebook(
        ("psi, 0.0", "psi, LOW"), first=["LOW = 0", "while True:\n    LOW = 0"]
    ),
    "an exit that defines a needed name": notebook(
        ("psi, 0.0", "psi, LOW"), first=["LOW = 0\nimport os", "LOW = os._exit(0)"]
    ),
    "code too deep to parse": notebook(
        first=["x = " + "(" * 5000, "y = " + "-" * 50_000 + "1", "z = " + "1+" * 50_000 + "1"]
    ),
    "cells that are no cells": as_bytes([None, 3, {}, {"cell_type": "code", "source": [1, None]}, *cells()]),
    "huge outputs": as_bytes([code("pass") | {"outputs": [{"text": ["x" * 99] * 200_000}]}, *cells()]),
}


@pytest.mark.parametrize("work", HARMLESS.values(), ids=HARMLESS)
def test_harmless_damage_costs_nothing(work):
    report = grade(work, RESULTS.read_bytes())
    assert report.score == 100, str(report)


def test_a_syntax_error_in_one_method_costs_that_method():
    report = grade(notebook(("delta = reward - ", "delta = = reward - ")))
    assert lost(report) == {"agent_end"}
    assert "SyntaxError" in check(report, "agent_end").message
    assert "delta = = reward" in check(report, "agent_end").message


def test_unanswered_regions_that_do_not_parse_cost_themselves():
    dashes = "# ----------\n                # your code here\n                # ----------"
    report = grade(
        notebook(
            (SGD_STEP, dashes), ("self.layer_size = [self.num_states, self.num_hidden_units, 1]", "self.layer_size =")
        )
    )
    assert lost(report) == {"sgd", "agent_init"}


def test_a_right_definition_counts_at_the_check_or_at_the_end():
    wrong = cells(SGD_SUBTRACTS)[index_of(cells(), "class SGD")]["source"]
    assert lost(grade(notebook(first=[wrong]))) == set()
    assert lost(grade(notebook(last=[wrong]))) == set()
    assert "defined 2 times" in check(grade(notebook(SGD_SUBTRACTS, last=[wrong])), "sgd").message


def test_an_answer_in_a_markdown_cell_is_pointed_out():
    found = cells()
    found[index_of(found, "def get_value")]["cell_type"] = "markdown"
    report = grade(as_bytes(found))
    assert lost(report) == {"get_value"}
    assert "Markdown" in check(report, "get_value").message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (BLANK.read_bytes()[:999], "truncated"),
        (b"<html></html>", "web page"),
        (b"%PDF-1.7", "PDF"),
        (b"import numpy", "script"),
        (b'{"name": 1}', "not a notebook"),
        (b'{"cells": ' + b"[" * 10**6, "nested too deeply"),
        (as_bytes([code("x = 1\n" * 30_000)] * 12), "more code than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_notebook_scores_0_with_its_cause(content, cause):
    report = grade(content, RESULTS.read_bytes())
    assert (report.score, lost(report)) == (0, ANSWERS)
    assert cause in check(report, "sgd").message
    assert report.review


SCRATCH = [
    "!pip install x",
    "%matplotlib inline",
    "input()",
    "exit()",
    "1 / 0",
    "  if (:",
    "'''",
    "weights = s = None",
    "np = 3",
    "while True: pass",
    "\0",
    "from google.colab import drive",
]


@given(
    st.lists(
        st.tuples(st.integers(0, 30), st.sampled_from(SCRATCH) | st.text(max_size=30).map(lambda text: f"#{text!r}"))
    ),
    st.randoms(use_true_random=False),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_harmless_edits_never_change_a_grade(additions, random, line_end, encoding):
    found = cells(NO_MASK)
    found += random.sample(found, 3)
    random.shuffle(found)
    for place, source in additions:
        found.insert(place, code(source))
    for cell in found:
        lines = [line for line in cell["source"].split("\n") if "CODE HERE" not in line or random.random() < 0.5]
        cell["source"] = line_end.join(lines)
    assert lost(grade(as_bytes(found).decode().encode(encoding))) == {"get_gradient"}
