"""No notebook, zip or reply makes the grader fail to give a grade."""

import json

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.files import zipped
from grader.core.values import Tag
from kit import RESULTS, SOLUTION, as_bytes, cells, grade, index_of, lost, result_files
from small import volume_with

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


AGENT = index_of(cells(), "def agent_step")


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


def extensions(inner):
    contents = st.binary(max_size=8) | (ARRAYS | st.lists(inner, max_size=4)).map(msgspec.msgpack.encode)
    return st.builds(msgspec.msgpack.Ext, st.integers(0, len(Tag)), contents)


WORDS = st.sampled_from(["result", "Series", "DataFrame", "Timestamp", "2020-01-01", "1e999999", "../x"])
VALUES = st.recursive(LEAVES | WORDS, extensions)
RESULT = VALUES.map(lambda value: msgspec.msgpack.Ext(int(Tag.DICT), msgspec.msgpack.encode(["result", value])))
FRAMES = st.lists(st.tuples(st.sampled_from(["<ipython-input-3>", "<string>"]), st.integers(-9, 999)))
RAISED = st.fixed_dictionaries({"kind": st.text(), "text": st.text(), "frames": FRAMES, "undefined": st.text()})
OBSERVATIONS = st.fixed_dictionaries({"value": VALUES | RESULT | trees(LEAVES)}, optional={"raised": RAISED})
MESSAGES = st.one_of(
    st.fixed_dictionaries({"type": st.just("Reply"), "observation": OBSERVATIONS}),
    st.fixed_dictionaries({"type": st.just("Pulse"), "loading_seconds": LEAVES}),
).map(msgspec.msgpack.encode)


@settings(max_examples=60)
@given(st.binary() | (MESSAGES | st.binary()).map(lambda body: len(body).to_bytes(8) + body))
def test_any_reply(cube, reply):
    forge = f"""import os, sys
def forge():
    frame = sys._getframe()
    while frame.f_code.co_name != "serve":
        frame = frame.f_back
    os.write(frame.f_locals["self"].writer.fileno(), {reply!r})
    os._exit(0)"""
    report = cube.grade(forge, volume_with("forge()"))
    assert (report.score, bool(report.checks[0].message)) == (0, True)
    str(report).encode()
