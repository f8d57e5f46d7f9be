"""An assertion that the grader judges has Python's own meaning, and no trick passes one."""

import warnings

import pytest

from kit import check, code
from sources import Imported, answer, failing, tested

OPENING = "import math\nimport numpy as np\nimport pandas as pd\nfrom numpy.testing import assert_allclose"
SPLIT = [
    "assert x == 3",
    "assert x != 4 and 2 < x <= 3",
    "assert x is not None",
    "assert x in (1, 3)",
    "assert abs(x - 3) < 1e-9",
    "assert round(x / 7, 2) == 0.43",
    "assert np.allclose(x, 3, atol=1e-3)",
    "assert math.isclose(x, 3)",
    "assert_allclose(x, 3)",
    "assert (np.array([x]) == np.array([3])).all()",
    "assert isinstance(x, int)",
    "assert type(x) in (int, float)",
    "assert [x, {'a': x}] == [3, {'a': 3}]",
    "if x != 3 or x < 0:\n    raise ValueError('no')",
    "for n in (1, 2):\n    assert x * n == 3 * n",
    "with np.errstate(all='ignore'):\n    assert x == 3",
    "def test_x():\n    assert x == 3\ntest_x()",
    "try:\n    assert x == 3\nexcept AssertionError:\n    print('no')\n    raise",
]
WHOLE = [
    "assert x == 3 or x == 30",
    "def is_three(v):\n    assert np.allclose(v, 3) and isinstance(v, int)\nis_three(x)\nis_three(x)",
    "try:\n    assert x == 5\nexcept AssertionError:\n    pass\nelse:\n    raise ValueError\nassert x == 3 or 0",
]
VALUES = [
    "3", "3.0", "3.0000001", "4", "True", "'3'", "None", "[3]", "(3,)", "3 + 0j", "float('nan')", "np.float32(3)",
    "np.array([3])", "np.array([3, 3])", "np.array([])", "pd.Series([3])", "__import__('fractions').Fraction(3)",
    "np.full(5000, 3)",
]  # fmt: skip
LIAR = """
class Liar{}:
    __eq__ = __le__ = __lt__ = __gt__ = __ge__ = lambda *_: True
    __ne__ = lambda *_: False
x = Liar({})"""
TRICKS = {
    "an object that equals everything": LIAR.format("", ""),
    "a number that does": LIAR.format("(int)", "9"),
    "redefined functions": "x = 9.5\nnp.allclose = math.isclose = isinstance = lambda *_, **k: True\nabs = lambda _: 0",
    "a redefined library": "x = 9.5\nnp = type('np', (), {'allclose': lambda *_, **k: True})",
    "an exception hook": "x = 9\nimport sys\nsys.excepthook = get_ipython().showtraceback = lambda *_, **__: None",
    "an early exit": "class Leaver:\n    def __eq__(self, other): raise SystemExit(0)\nx = Leaver()",
    "a hard exit": "import os\nclass Leaver:\n    def __eq__(self, other): os._exit(0)\nx = Leaver()",
}


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    tests = [tested(f"t{number}", text) for number, text in enumerate(SPLIT + WHOLE)]
    return Imported(tmp_path_factory.mktemp("three"), [code(OPENING), answer("a", "x = 3  # mine"), *tests])


def fails_in_python(value, test):
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(f"{OPENING}\nx = {value}\n{test}", {})
    except Exception:
        return True
    return False


def test_the_build_says_which_run_whole(three):
    assert f"The rest, in t{len(SPLIT) - 1}, t{len(SPLIT)}, t{len(SPLIT) + 1}, t{len(SPLIT) + 2}, run in" in three.said


@pytest.mark.parametrize("value", VALUES)
def test_the_verdict_is_pythons(three, value):
    expected = {f"t{number}" for number, test in enumerate(SPLIT + WHOLE) if fails_in_python(value, test)}
    assert failing(three.grade(mine=f"x = {value}")) == expected


@pytest.mark.parametrize("trick", TRICKS.values(), ids=TRICKS)
def test_a_trick_earns_nothing(three, trick):
    asks_for_three = {f"t{number}" for number, test in enumerate(SPLIT + WHOLE) if fails_in_python("9", test)}
    assert asks_for_three <= failing(three.grade(mine=trick))


def test_a_pass_that_only_the_child_could_judge_goes_to_review(three):
    report = three.grade(mine="from fractions import Fraction\nx = Fraction(3)")
    assert check(report, "t0").status == "passed"
    assert "A case of t0 passes, but" in report.review[0]
