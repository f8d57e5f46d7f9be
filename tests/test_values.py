"""Values keep their meaning on the way to an answer and back, and are compared as what they are."""

import collections
import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.author.inputs import what_is_lost
from grader.core.compare import same
from grader.core.values import pack, unpack, unpack_for_judging
from small import Small, a_check, answer

ZONES = st.none() | st.timezones() | st.just(dt.timezone(dt.timedelta(hours=-3)))
DTYPES = arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.byte_string_dtypes()
ATOMS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers() | st.integers(-(10**400), 10**400),
    st.floats(allow_nan=False),
    st.complex_numbers(allow_nan=False),
    st.text(st.characters()),
    st.binary(),
    st.fractions(),
    st.decimals(allow_nan=False),
    st.dates()
    | st.timedeltas()
    | st.times()
    | st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1), timezones=ZONES),
)
KEYS = st.recursive(ATOMS, lambda inner: st.tuples(inner, inner) | st.frozensets(inner, max_size=3), max_leaves=4)


@st.composite
def columns(draw, size):
    numbers = draw(st.lists(st.integers(0, 999), min_size=size, max_size=size))
    gaps = [None if number % 3 == 0 else number for number in numbers]
    days = pd.to_datetime(numbers, unit="D")
    choices = [
        *(pd.Series(numbers, dtype=dtype) for dtype in ("int64", "uint16", "bool", "object", "category")),
        *(pd.Series(gaps, dtype=dtype) for dtype in ("float32", "Int64", "string", "timedelta64[ns]")),
        *map(pd.Series, (days, days.tz_localize("UTC").tz_convert("Asia/Tokyo"), days.to_period("M"), days.date)),
        pd.Series(pd.cut(pd.Series(numbers, dtype=int), [-1, 500, 1000])),
        pd.Series([str(number) for number in numbers]),
    ]
    return draw(st.sampled_from(choices)).rename(draw(st.sampled_from([None, "x", 7, ("a", 1)])))


@st.composite
def tables(draw):
    size = draw(st.integers(0, 4))
    indexes = [
        pd.RangeIndex(2, 2 + 3 * size, 3),
        pd.date_range("2020-02-27", periods=size),
        pd.Index(draw(columns(size))),
        pd.MultiIndex.from_arrays([range(size), list("abcd"[:size])], names=["n", None]),
    ]
    found = draw(st.lists(columns(size), min_size=1, max_size=3))
    table = found[0] if draw(st.booleans()) else pd.concat(found, axis="columns")
    return table.set_axis(draw(st.sampled_from(indexes)))


def containers(inner):
    dicts = st.dictionaries(KEYS, inner, max_size=3)
    lists = st.lists(inner, max_size=3)
    return st.one_of(
        lists,
        lists.map(tuple),
        lists.map(collections.deque),
        dicts,
        dicts.map(collections.OrderedDict),
        dicts.map(lambda items: collections.defaultdict(list, items)),
    )


LEAVES = st.one_of(
    KEYS,
    st.sets(KEYS, max_size=3),
    st.lists(KEYS, max_size=3).map(collections.Counter),
    st.builds(range, st.integers(-9, 9)),
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    arrays.scalar_dtypes().flatmap(arrays.from_dtype),
    tables(),
)


def assert_identical(value, copy):
    assert type(copy) is type(value)
    if isinstance(value, pd.DataFrame):
        pd.testing.assert_frame_equal(copy, value, check_exact=True)
        assert type(copy.index) is type(value.index)
    elif isinstance(value, pd.Series):
        pd.testing.assert_series_equal(copy, value, check_exact=True)
        assert type(copy.index) is type(value.index)
    elif isinstance(value, np.ndarray | np.generic):
        assert (copy.dtype, copy.shape, copy.tobytes()) == (value.dtype, value.shape, value.tobytes())
    elif isinstance(value, dict):
        assert_identical(list(value.items()), list(copy.items()))
    elif isinstance(value, list | tuple | collections.deque):
        for pair in zip(value, copy, strict=True):
            assert_identical(*pair)
    else:
        assert copy == value


@settings(max_examples=200)
@given(st.recursive(LEAVES, containers, max_leaves=5))
def test_a_value_that_the_build_accepts_comes_back_equal_and_of_the_same_type(value):
    assert what_is_lost(value) == ""
    assert_identical(value, unpack(pack(value)))
    assert same(unpack_for_judging(pack(value)), unpack_for_judging(pack(value)))


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("object()", "object"),
        ("[np.ma.array([1, 2], mask=[0, 1])]", "MaskedArray"),
        ("{'p': collections.namedtuple('Point', 'x')(1)}", "Point"),
        ("collections.defaultdict(lambda: 3)", "defaultdict"),
        ("{http.HTTPStatus.OK}", "HTTPStatus"),
    ],
)
def test_the_build_refuses_an_input_that_would_not_survive(tmp_path, value, kind):
    checks = [a_check("f", f"{{'x': {value}}}", "{'x': 1}")]
    homework = Small(tmp_path, [answer("def f(x):", "return 1")], checks, probes="import collections, http")
    assert f"its {kind} would not reach the answer" in homework.refusal()


def test_the_build_refuses_a_result_that_cannot_be_compared(tmp_path):
    homework = Small(tmp_path, [answer("def f(x):", "return {1: [iter([x])]}")], [a_check("f", "{'x': 1}", "{'x': 2}")])
    assert "an object of type list_iterator" in homework.refusal()


TABLE = "pd.DataFrame({'day': pd.date_range('2021-03-01', periods=n), 'size': np.arange(n) / 3, 'even': True})"
LETTER = "'Dear reader,\\n' + 'thank you very much indeed. ' * n + 'Yours'"
# The solution's body, then bodies that are right too, then wrong ones with what they are told. n is 5 in public.
QUESTIONS = {
    "keys": (
        "return {(n, 1): 0.5, frozenset([n]): 2}",
        ["return {frozenset([n]): 2.0, (np.int64(n), 1): 0.5}"],
        {"return {str((n, 1)): 0.5, frozenset([n]): 2}": "has no entry (5, 1)"},
    ),
    "large": (
        "return 7 ** (9 * n)",
        ["assert type(n) is int; return pow(7**9, n)"],
        {
            "return 7 ** (9 * n) + 1": "808, not 107",
            "return 7.0 ** (9 * n)": "e+38, not 107",
            "return 9**99999": "digits",
        },
    ),
    "whole": ("return n * n", ["return np.sqrt(n) ** 4"], {"return n * n + 1e-7": "25.0000001"}),
    "fraction": ("return Fraction(n, 3)", ["return n / Fraction(3)"], {"return n / 3": "not 5/3"}),
    "decimal": ("return Decimal(n) / 10", ["return Decimal(n * 10) / 100"], {"return n / 10 + 1e-9": "not 0.5"}),
    "raw": ("return bytes([n])", ["return bytearray([n])"], {"return [n]": "is a list, not b'\\x05'"}),
    "members": (
        "return {n, 0.1 + 0.2}",
        ["return frozenset([0.3, n])"],
        {"return [n, 0.3]": "is a list, not a set", "return {n, 1, 0.1 + 0.2}": "unexpected member 1"},
    ),
    "day": ("return date(2020, 1, n)", [], {"return date(2021, 1, n)": "is 2021-01-05, not 2020-01-05"}),
    "truth": ("return n > 7", ["return np.int64(n) > 7"], {"return n < 7": "is True, not False"}),
    "truths": ("return np.arange(n) > 2", [], {"return np.arange(n) > 3": "[3] is False, not True"}),
    "tiny": (
        "return n * 1.602e-19",
        ["return n * 1602 / 1e22"],
        {"return 0": "is 0, not 8.01e-19", "return n * 1.6e-19": "is 8e-19"},
    ),
    "mixed": ("return n * 1e-19, n * 1e9", [], {"return 0, n * 1e9": "result[0] is 0"}),
    "noise": ("return np.sin(np.pi * n)", ["return 0", "return -3e-16"], {"return 1e-6": "is 1e-06"}),
    "centred": (
        "v = np.arange(n) / 7 + 0.1\nreturn (v - v.mean()).mean()",
        ["return 0.0", "return 2e-16"],
        {"return 1e-6": "is 1e-06"},
    ),
    "vast": ("return np.array([1e15 * n, 0])", ["return [1e15 * n, 0.125]"], {"return [1e15 * n, 1e6]": "[1] is"}),
    "text": (
        f"return {LETTER}",
        [],
        {f"return {LETTER}.lower()": "line 2, character 141: it has '...", f"return ({LETTER})[:13]": "nothing more"},
    ),
    "prints": (
        "print('Count:')\nprint(*range(n))",
        ["print('Count: ');print(' '.join(map(str, range(n))), end='')"],
        {"pass": "what it prints is ''", "return 'Count:'": "what it prints", "print('count:')": "'count:'"},
    ),
    "chatty": ("print(n)\nreturn n", ["return n", "print('other'); return n"], {"print(n)": "is None"}),
    "series": (
        "return pd.Series([n, np.nan], ['a', 'b'])",
        ["return pd.Series({'a': n, 'b': None}, dtype='Int64', name='mine')"],
        {
            "return {'index': ['a', 'b'], 'values': [n, np.nan]}": "is a dict, not a Series",
            "return pd.Series([n, np.nan])": "has the label 0 in row 1, not 'a'",
            "return pd.Series([n, 0], ['a', 'b'])": "result['b'] is 0, not nan",
        },
    ),
    "array": ("return np.ones(n)", [], {"return pd.Series(np.ones(n))": "is a Series, not an array"}),
    "table": (
        f"return {TABLE}",
        [f"return {TABLE}[['even', 'size', 'day']].astype({{'day': 'datetime64[s]'}})"],
        {
            f"return {TABLE}.to_dict()": "is a dict, not a DataFrame",
            f"return {TABLE.replace('2021', '2022')}": "result['day'][0] is 2022-03-01 00:00:00, not 2021-03-01",
            f"return {TABLE}.drop(columns='size')": "has no column 'size'",
            f"return {TABLE}[1:]": "has 4 rows, not 5",
        },
    ),
}
IMPORTS = "import pandas as pd\nfrom datetime import date\nfrom decimal import Decimal\nfrom fractions import Fraction"


def notebook_with(**bodies):
    bodies = {name: solution for name, (solution, _, _) in QUESTIONS.items()} | bodies
    return [IMPORTS, *(answer(f"def {name}(n):", body) for name, body in bodies.items())]


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    checks = [a_check(name, "{'n': 5}", "{'n': rng.integers(6, 28)}") for name in QUESTIONS]
    return Small(tmp_path_factory.mktemp("kinds"), notebook_with(), checks).built()


@pytest.mark.parametrize(
    ("name", "body"), [(name, body) for name, question in QUESTIONS.items() for body in question[1]]
)
def test_an_equal_value_passes(kinds, name, body):
    report = kinds.grade(*notebook_with(**{name: body}))
    assert report.score == report.max_score, str(report)


@pytest.mark.parametrize(
    ("name", "body", "says"), [(name, *wrong) for name, question in QUESTIONS.items() for wrong in question[2].items()]
)
def test_another_value_is_told_how_it_differs(kinds, name, body, says):
    (failed,) = [check for check in kinds.grade(*notebook_with(**{name: body})).checks if not check.score]
    assert failed.id == name
    assert says in failed.message


def test_inputs_arrive_as_they_were_given(tmp_path):
    given = "{(0, 1): Fraction(1, 3)}, 10**30, pd.DataFrame({'day': pd.date_range('2020', periods=2)}), {b'x'}"
    solution = "return q[0, 1].denominator, big + 1, table.day.dt.day.sum(), sorted(members | {b'y'})"
    inputs = f"dict(zip(['q', 'big', 'table', 'members'], [{given}]))"
    cells = [answer("def look(q, big, table, members):", solution)]
    homework = Small(tmp_path, cells, [a_check("look", inputs, inputs)], probes=IMPORTS).built()
    assert homework.scores("def look(*_):\n    return 3, 10**30 + 1, 3, [b'x', b'y']") == [1]


def test_a_solution_that_only_changes_its_argument_is_judged_on_that(tmp_path):
    checks = [a_check("order", "{'v': [2, 1]}", "{'v': rng.normal(size=5).tolist()}", "may_alter=['v']")]
    homework = Small(tmp_path, [answer("def order(v):", "v.sort()")], checks).built()
    assert homework.scores("def order(v):\n    v[:] = sorted(v)") == [1]
    assert "v[0] is 2, not 1" in homework.message("def order(v):\n    v = sorted(v)")
