"""No notebook, zip or reply makes the grader fail to give a grade."""

import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from grader.core.files import zipped
from kit import RESULTS, SGD_STEP, SOLUTION, as_bytes, cells, grade, index_of, lost, notebook, result_files

LEAVES = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(max_size=5)
KEYS = st.sampled_from(["cells", "worksheets", "source", "cell_type", "input", "weights", "W", "b", "result"])


def trees(leaves):
    return st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))


@st.composite
def spoiled(draw, content, reach=None, pieces=st.binary(max_size=4)):  # noqa: B008
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(-(reach or len(content)), reach or len(content))) % len(content)
        content = content[:at] + (piece := draw(pieces)) + content[at + max(len(piece), 1) :]
    return content


def assert_graded(report):
    assert len(json.loads(report.to_json())["checks"]) == 9
    assert all(check.message for check in report.checks if check.score < check.max_score)
    str(report).encode()


@given(st.binary() | trees(LEAVES).map(json.dumps).map(str.encode) | spoiled(SOLUTION.read_bytes()))
def test_any_notebook(content):
    assert_graded(grade(content))


AGENT = index_of(cells(), "class TDAgent")


@given(
    spoiled(
        cells()[AGENT]["source"],
        pieces=st.sampled_from(["\n", "\t", "(", "'''", ":", "\ud800", "\f", "\\", "\n@", "\nclass ", " def "]),
    )
)
def test_any_source(source):
    found = cells()
    found[AGENT]["source"] = source
    report = grade(as_bytes(found))
    assert_graded(report)
    assert not lost(report) & {"get_value", "get_gradient", "sgd"}


@given(st.binary() | spoiled(RESULTS.read_bytes(), reach=200))
def test_any_zip(content):
    assert_graded(grade(None, content))


@given(
    st.sampled_from(list(result_files().items())).flatmap(
        lambda file: st.tuples(st.just(file[0]), spoiled(file[1], reach=200))
    )
)
def test_any_array_file(file):
    assert_graded(grade(None, zipped(result_files() | dict([file]))))


ARRAYS = st.tuples(
    st.sampled_from(["<f8", "|O", "<U9", "", "|b1"]),
    st.lists(st.integers(-2, 2**40), max_size=2),
    st.binary(max_size=16),
)
EXTENSIONS = st.builds(
    msgspec.msgpack.Ext, st.integers(0, 3), st.binary(max_size=8) | ARRAYS.map(msgspec.msgpack.encode)
)
VALUES = trees(LEAVES | EXTENSIONS)
RAISED = st.fixed_dictionaries(
    {"kind": st.text(), "text": st.text(), "frames": st.lists(st.tuples(st.just("cell 15"), st.integers(-9, 999)))}
)
SEEN = st.fixed_dictionaries({"value": VALUES | VALUES.map(lambda v: {"weights": v})}, optional={"raised": RAISED})
MESSAGES = st.one_of(
    st.fixed_dictionaries({"type": st.just("Answer"), "seen": st.lists(SEEN, min_size=2, max_size=2)}),
    st.fixed_dictionaries(
        {
            "type": st.sampled_from(["HelperCall", "Ready", "Running"]),
            "name": st.just("get_value"),
            "inputs": VALUES,
            "failures": st.just({}),
            "statement": st.integers(-9, 9),
        }
    ),
).map(msgspec.msgpack.encode)


@given(st.binary() | (MESSAGES | st.binary()).map(lambda body: len(body).to_bytes(8) + body))
def test_any_reply(reply):
    forge = f"""import os, sys
def forge():
    frame = sys._getframe()
    while frame.f_code.co_name != "serve":
        frame = frame.f_back
    os.write(frame.f_locals["self"].writer.fileno(), {reply!r})
    os._exit(0)"""
    report = grade(notebook((SGD_STEP, "forge()"), first=[forge]))
    assert_graded(report)
    assert lost(report) == {"sgd"}
