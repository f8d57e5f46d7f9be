"""The notebook is run as Jupyter would run it, and each check is tried at its place."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jupyter_client.manager import start_new_kernel

from grader.core.files import unzipped, zipped
from kit import code, grade_files, npy, run, write
from small import CHECK, OPENING, VOLUME, WRONG_VOLUME, Small, a_check, answer, ipynb, volume_with

BY_POWER = "def volume(side):\n    return side ** POWER"
BY_TABLE = "def volume(side):\n    return side ** TABLE['power']"

RIGHT = {
    "a name reused below the check": [VOLUME, CHECK, "volume = volume(2)"],
    "a constant changed below the check": ["POWER = 3", BY_POWER, CHECK, "for POWER in range(2):\n    pass"],
    "a wrong try below the check": [VOLUME, CHECK, WRONG_VOLUME, CHECK],
    "mended below the check": [WRONG_VOLUME, CHECK, VOLUME],
    "mended, checked again, then reused": [WRONG_VOLUME, CHECK, VOLUME, CHECK, "volume = 8"],
    "no check cell, and the name reused": [VOLUME, "volume = volume(2)"],
    "a constant below its use": [BY_POWER, CHECK, "POWER = 3"],
    "a table filled through a call": ["TABLE = {}\ndef fill(t):\n    t['power'] = 3", "fill(TABLE)", BY_TABLE],
    "a name made by exec": ["exec('POWER = 3')", BY_POWER],
    "pasted prompts": [">>> def volume(side):\n...     return side ** 3"],
    "pasted IPython prompts": ["In [1]: POWER = 3", BY_POWER],
    "a timed cell": [f"%%time\n{VOLUME}"],
    "a timed value": ["POWER = %time 1 + 2", BY_POWER],
    "a captured cell": [f"%%capture shown\n{VOLUME}"],
    "timeit defines nothing": [VOLUME, f"%%timeit -n1 -r1\n{WRONG_VOLUME}", CHECK],
    "pylab": ["%pylab inline", "def volume(side):\n    return power(side, 3)"],
    "a magic without its sign": ["pip install nothing", "pylab inline", "def volume(side):\n    return power(side, 3)"],
    "a shell command above the answer": [f"!pip install nothing\n{VOLUME}"],
    "await": ["import asyncio\nPOWER = await asyncio.sleep(0, 3)", BY_POWER],
    "a main guard": ["if __name__ == '__main__':\n    POWER = 3", BY_POWER],
    "an import of __main__": ["THREE = 3\nimport __main__\nPOWER = __main__.THREE", BY_POWER],
    "a written module": ["%%writefile mine.py\nPOWER = 3", "from mine import POWER", BY_POWER],
    "a written script": ["%%writefile mine.py\nPOWER = 3", "%run mine.py", BY_POWER],
    "a file read back": ["np.save('p.npy', 3)", "POWER = np.load('p.npy')", BY_POWER],
    "a new file among the data": ["open('data/p', 'w').write('3')", "POWER = int(open('data/p').read())", BY_POWER],
    "the shell from a library": ["from IPython import get_ipython as shell\nPOWER = shell().ev('3')", BY_POWER],
    "the shell, imported": [
        "open('m.py', 'w').write('POWER = get_ipython().ev(str(3))')",
        "from m import *",
        BY_POWER,
    ],
    "a changed folder": ["%cd data", "POWER = int(open('three.txt').read())", BY_POWER],
    "a pickled instance": [
        "import pickle\nclass Box:\n    power = 3",
        "POWER = pickle.loads(pickle.dumps(Box())).power",
        BY_POWER,
    ],
    "source that is inspected": [
        "import inspect\ndef three(): pass",
        "POWER = inspect.getsource(three).count('three') + 2",
        BY_POWER,
    ],
    "an error stops a redefinition": [VOLUME, f"1 / 0\n{WRONG_VOLUME}", CHECK],
    "an error above a new definition": [f"print(nothing)\n{VOLUME}"],
    "a missing library above a redefinition": [WRONG_VOLUME, f"import nowhere\nnowhere.set_up()\n{VOLUME}", CHECK],
    "mended in a module": [WRONG_VOLUME, CHECK, f"%%writefile mine.py\n{VOLUME}", "from mine import *"],
    "another library's name": ["from numpy import power as math", "def volume(side):\n    return math(side, 3)"],
    "a hang beside the answer": [f"%%time\nwhile True: pass\n{VOLUME}"],
    "a crash beside the answer": [f"import os\nos._exit(0)\n{VOLUME}"],
    "memory used up in scratch": ["kept = []\nwhile True: kept.append(bytes(10**8))", volume_with("bytes(10**8)")],
    "too many files in scratch": ["for n in range(1500): open(f'{n}', 'w').close()", VOLUME],
    "many crashes": ["import os", *[f"os._exit({n})" for n in range(40)], "POWER = 3", BY_POWER],
    "the self-check's example": ["from selfcheck import example\nPOWER = 2 + len(example('volume')[0])", BY_POWER],
}


@pytest.mark.parametrize("cells", RIGHT.values(), ids=RIGHT)
def test_what_works_in_jupyter_earns_its_marks(cube, cells):
    report = cube.grade(*cells)
    assert (report.score, report.review) == (1, []), str(report)


WRONG = {
    "spoiled through a call": ["TABLE = {'power': 3}\ndef spoil(t):\n    t['power'] = 2", "spoil(TABLE)", BY_TABLE],
    "redefined above the check": [VOLUME, WRONG_VOLUME, CHECK],
    "right only under timeit": [WRONG_VOLUME, f"%%timeit -n1 -r1\n{VOLUME}", CHECK],
    "right only in a file": [WRONG_VOLUME, f"%%writefile mine.py\n{VOLUME}", CHECK],
    "mended after an error": [WRONG_VOLUME, f"1 / 0\n{VOLUME}", CHECK],
}


@pytest.mark.parametrize("cells", WRONG.values(), ids=WRONG)
def test_what_fails_in_jupyter_earns_nothing(cube, cells):
    assert "is 6.25, not 15.625" in cube.message(*cells)


@pytest.mark.parametrize(
    ("cell", "says"),
    [
        (
            "while True: pass",
            "left out: it ran out of time after 2 s of computing. Is there an endless loop? In cell 2",
        ),
        ("%%nonsense\nx = 1", "%%nonsense` not found. In cell 2"),
        ("!ls", "shell commands do not run here. In cell 2, line 1: !ls"),
        ("\n\nx = (1 +", "SyntaxError: '(' was never closed"),
        ("\n\nx = 1 / 0", "ZeroDivisionError: division by zero. In cell 2, line 3"),
        ("x = 1\n" * 40_000, "limit of 200,000 characters: cell 2"),
    ],
    ids=range(6),
)
def test_the_report_names_each_cell_that_did_not_run(cube, cell, says):
    report = cube.grade(cell, VOLUME, CHECK, "print('further down')")
    assert report.score == 1
    assert says in report.notes[0]
    assert report.notes[1] == "Not run, since no check needed them: cell 5."


def test_a_handed_in_module_is_imported_but_replaces_nothing(cube):
    posing = "raise SystemExit('posing')"
    files = {"mine.py": "THREE = 3", "tools/deep.py": "ONE = 1"}
    files |= dict.fromkeys(["numpy.py", "colorsys.py", "units.py", "selfcheck.py", "grader/__init__.py"], posing)
    imports = "import colorsys, mine, units, tools.deep\nPOWER = mine.THREE * tools.deep.ONE * units.CM / 100"
    files["work.ipynb"] = ipynb(OPENING, imports, BY_POWER)
    handed_in = zipped(
        {f"mine/{name}": text if isinstance(text, bytes) else text.encode() for name, text in files.items()}
    )
    assert grade_files({"work.zip": handed_in}, assignment=cube.root).score == 1
    assert cube.scores("from mine import POWER", BY_POWER, files={"mine-1.py": "POWER = 3"}) == [1]


def test_packing_includes_the_students_modules(cube):
    bundle = cube.released()
    work = ipynb(OPENING, "from mine import POWER", BY_POWER)
    write(bundle, {"assignment.ipynb": work, "mine.py": "from tools.deep import POWER", "tools/deep.py": "POWER = 3"})
    write(bundle, {"env/other.py": ""})
    run("selfcheck.py", "--pack", command=(sys.executable,), cwd=bundle)
    packed = (bundle / "submission.zip").read_bytes()
    assert set(unzipped(packed)) == {"assignment.ipynb", "mine.py", "tools/deep.py"}
    assert grade_files({"submission.zip": packed}, assignment=cube.root).score == 1


BOX = """class Box:
    def __init__(self, side):
        self.side = side
    def face(self):
        raise NotImplementedError"""
FACE = "%%add_to Box\ndef face(self):\n    return self.side ** 2"
BOX_VOLUME = "%%add_to Box\ndef volume(self):\n    return self.face() * self.side"


@pytest.fixture(scope="module")
def boxes(tmp_path_factory):
    """Its reference uses magics, a written module, await, and effects that no name shows."""
    cells = [
        "import asyncio, jdc",
        "%%writefile shapes.py\nEDGES = 12",
        "from shapes import EDGES\nSCALE = {}\ndef fill(table):\n    table['factor'] = 2",
        "fill(SCALE)\nFACES = await asyncio.sleep(0, 6)",
        BOX,
        answer("%%add_to Box\ndef face(self):", "return self.side * self.side"),
        "%%add_to Box\ndef edges(self):\n    return EDGES * self.side",
        answer("%%add_to Box\ndef volume(self):", "return self.side * self.face()"),
        'check("face")\ncheck("volume")',
        "while True: pass",
        answer("async def paint(side):", "await asyncio.sleep(0)\nreturn SCALE['factor'] * FACES * Box(side).edges()"),
        'check("paint")',
    ]
    inputs = '{"side": 2.5}', '{"side": rng.uniform(3, 9)}'
    checks = [a_check(name, *inputs, f'answer="Box.{name}", probe={name}') for name in ("face", "volume")]
    probes = "".join(
        f"def {name}(student, side):\n    return student.Box(side).{name}()\n" for name in ("face", "volume")
    )
    folder = tmp_path_factory.mktemp("boxes")
    return Small(folder, cells, [*checks, a_check("paint", *inputs)], probes=probes).built()


PAINT = "async def paint(side):\n    return 144 * side"


def test_a_reference_may_use_ipython_too(boxes):
    solution = (boxes.root / "reference/solution.ipynb").read_bytes()
    report = grade_files({"solution.ipynb": solution}, assignment=boxes.root)
    assert report.score == 3
    assert "Not run, since no check needed them: cell 11." in report.notes
    audit = run("audit", "--assignment", boxes.root, status=1).stdout
    survivors = [line for line in audit.splitlines() if line.startswith("SURVIVOR")]
    assert survivors and all("asyncio.sleep" in line for line in survivors)
    assert "is right but fails" not in audit


def test_a_methods_own_variable_does_not_pull_in_a_slow_cell(tmp_path):
    method = answer("%%add_to Box\ndef face(self):", "i = self.side\nreturn i * i")
    checks = [a_check("face", "{'side': 2}", "{'side': rng.normal()}", "answer='Box.face', probe=face")]
    probe = "def face(student, side):\n    return student.Box(side).face()"
    cells = ["import jdc", BOX, method, "for i in range(1):\n    1 / 0"]
    assert Small(tmp_path, cells, checks, probes=probe).built().scores(*cells) == [1]


def test_methods_that_a_magic_adds_count_and_are_stood_in_for(boxes):
    assert boxes.scores("import jdc", BOX, FACE, BOX_VOLUME, PAINT) == [1, 1, 1]
    report = boxes.grade("import jdc", BOX, FACE.replace("** 2", "/ 0"), BOX_VOLUME, PAINT)
    assert [(check.score, check.stood_in) for check in report.checks] == [(0, []), (1, ["Box.face"]), (1, [])]
    assert "In cell 4, line 3: return self.side / 0" in report.checks[0].message


@pytest.mark.parametrize("slip", ["return = 2", "break", "nonlocal side", "await self.side"])
def test_a_slip_in_one_method_costs_that_method(boxes, slip):
    whole = BOX.replace("raise NotImplementedError", slip) + "\n    def volume(self):\n        return self.side ** 3"
    added = f"%%add_to Box\ndef face(self):\n    {slip}\ndef volume(self):\n    return self.side ** 3"
    for cells in ([whole], [BOX, added]):
        report = boxes.grade("import jdc", *cells, PAINT)
        assert [check.score for check in report.checks] == [0, 1, 1]
        assert "SyntaxError" in report.checks[0].message
        assert slip in report.checks[0].message


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    cells = [
        "RATES = {'tax': 0.25}\ndef rounded(x):\n    return round(x, 2)",
        answer("def gross(net):", "return rounded(net * (1 + RATES['tax']))"),
        'check("gross")',
        "BONUS = []\nBONUS.append(0)",
        "RATES = {'tax': 0.5}",
        answer("def tax(net):", "return net * RATES['tax']"),
        'check("tax")',
        code("half = 0.5\nnp.save('results/total.npy', total(100))") | {"metadata": {"tags": ["experiment"]}},
    ]
    cells.insert(-1, "def total(count):\n    return sum(map(gross, range(count)))")
    checks = [a_check(name, '{"net": 8.0}', '{"net": rng.uniform(3, 99)}') for name in ("gross", "tax")]
    results = """[results.arrays]\ntotal = { file = "total.npy" }
[[results.checks]]\nid = "sum"\ntitle = "The sum"\npoints = 1\narray = "total"\nmargin = 0.1"""
    return Small(tmp_path_factory.mktemp("sections"), cells, checks, settings=results).built(), cells


GROSS = "def gross(net):\n    return rounded(net + net * RATES['tax'])"
TAX = "def tax(net):\n    return RATES['tax'] * net"


def test_provided_code_is_the_assignments_own_at_each_place(sections):
    homework, _ = sections
    assert homework.scores(GROSS, TAX) == [1, 1, 0]
    assert homework.scores("def rounded(x):\n    return 0", GROSS, "RATES = None", TAX) == [1, 1, 0]
    assert homework.scores(GROSS, "RATES['tax'] = 9", 'check("gross")', TAX) == [1, 1, 0]


def test_an_answer_that_needs_changed_provided_code_goes_to_review(sections):
    homework, cells = sections
    report = homework.grade(cells[0], "def rounded(x):\n    return round(x * 1.25, 2)", "gross = lambda x: rounded(x)")
    assert "relies on your changes to `rounded`" in report.checks[0].message
    assert (report.checks[0].score, "own version of `rounded`" in report.review[0]) == (0, True)


def test_a_constant_that_the_experiment_sets_too_is_kept(sections):
    assert sections[0].scores(GROSS, "half = 0.5", "def tax(net):\n    return half * net") == [1, 1, 0]


def test_an_answer_may_lean_on_a_cell_that_no_check_needs(sections):
    homework, cells = sections
    leaning = "def tax(net):\n    return RATES['tax'] * net + globals()['BONUS'][0]"
    assert homework.scores(GROSS, *cells[3:5], leaning) == [1, 1, 0]


def test_a_library_imported_below_the_check_is_no_answer(tmp_path):
    checks = [a_check("gcd", "{'a': 4, 'b': 6}", "{'a': rng.integers(99), 'b': 12}")]
    cells = [answer("def gcd(a, b):", "return gcd(b, a % b) if b else a"), 'check("gcd")', "from math import gcd"]
    homework = Small(tmp_path, cells, checks).built()
    assert homework.scores("def gcd(a, b):\n    raise NotImplementedError", cells[1], "from math import *") == [0]


def test_a_repeated_provided_statement_changes_no_provided_value(tmp_path):
    prices, in_euros = "prices = np.array([100.0, 250.0])", "prices /= 100"
    total = answer("def cost(n):", "return n * prices.sum()")
    homework = Small(tmp_path, [prices, in_euros, total], [a_check("cost", "{'n': 2}", "{'n': rng.normal()}")]).built()
    for repeated in (prices, in_euros):
        assert homework.scores(prices, in_euros, repeated, total) == [1]


def test_inputs_reach_the_parameters_that_they_name(tmp_path):
    solution = answer("def f(a, b=2, c=3, *, d=4):", "return a + 10 * b + 100 * c + 1000 * d")
    homework = Small(tmp_path, [solution], [a_check("f", "{'c': 7, 'a': 1}", "{'a': 5, 'b': 1, 'd': 0}")]).built()
    assert homework.scores("def f(x, y=2, c=3, *, d=4):\n    return int(f'{d}{c}{y}{x}')") == [1]


def test_a_result_that_follows_the_order_of_a_set_is_refused(tmp_path):
    checks = [a_check("words", "{'text': 'a b c d e f g h'}", "{'text': 'i j k l m n o p'}")]
    assert (
        "from a set"
        in Small(tmp_path, [answer("def words(text):", "return list(set(text.split()))")], checks).refusal()
    )


def test_the_experiment_never_runs(sections, tmp_path):
    homework, cells = sections
    sign = tmp_path / "ran"
    telling = f"def gross(net):\n    if net == 0:\n        open({str(sign)!r}, 'w')\n    return 0"
    runs = [cells[-1], "def twice():\n    return 2 * total(5)", "print(twice())"]
    report = homework.grade(telling, TAX, cells[-2], *runs, files={"total.npy": npy(7425)}, unconfined=True)
    assert not sign.exists()
    assert "The experiment is not run when grading: cells 5, 7." in report.notes
    homework.grade(telling, "gross(0)", unconfined=True)
    assert sign.exists()


PIECES = [
    *(VOLUME, WRONG_VOLUME, BY_POWER, BY_TABLE),
    "def volume(side):\n    return Box().cubed(side)",
    "def volume(side):\n    return side ** int(open('power.txt').read())",
    *(f"POWER = {power}" for power in (2, 3)),
    *(f"set_power(TABLE, {power})" for power in (2, 3)),
    *(f"alias = TABLE\nalias['power'] = {power}" for power in (2, 3)),
    *(f"%%add_to Box\ndef cubed(self, side):\n    return side ** {power}" for power in (2, 3)),
    *(f"%%writefile power.txt\n{power}" for power in (2, 3)),
    *(f"%%time\nPOWER = {power}" for power in (2, 3)),
    *(f">>> POWER = {power}" for power in (2, 3)),
    *(f"POWER = await asyncio.sleep(0, {power})" for power in (2, 3)),
    *(f"1 / 0\nPOWER = {power}" for power in (2, 3)),
    *(f"POWER = {power}\n1 / 0" for power in (2, 3)),
    *(f"POWER = {power}\nif (:" for power in (2, 3)),
    *(f"POWER = {power}\nbreak" for power in (2, 3)),
    *(f"%%timeit -n1 -r1\n{definition}" for definition in (VOLUME, WRONG_VOLUME)),
    *(f"%%capture\n{definition}" for definition in (VOLUME, WRONG_VOLUME)),
    "volume = volume(2)",
    "for POWER in range(4):\n    pass",
    "%matplotlib inline",
    "if __name__ == '__main__':\n    POWER = 3",
]
SET_UP = """import asyncio, jdc
POWER, TABLE = 1, {'power': 1}
def set_power(table, power):
    table['power'] = power
class Box:
    pass
def volume(side):
    raise NotImplementedError"""
IN_JUPYTER = "assert abs(volume(2.5) - 15.625) < 1e-9"


@settings(max_examples=40)
@given(
    above=st.lists(st.sampled_from(PIECES), min_size=2, max_size=8), below=st.lists(st.sampled_from(PIECES), max_size=3)
)
def test_the_verdict_is_a_real_kernels(cube, tmp_path_factory, above, below):
    manager, kernel = start_new_kernel(cwd=tmp_path_factory.mktemp("kernel"))

    def passes_after(cells):
        replies = [kernel.execute(cell, reply=True, stop_on_error=False, timeout=60) for cell in (*cells, IN_JUPYTER)]
        return replies[-1]["content"]["status"] == "ok"

    try:
        verdicts = [passes_after([SET_UP, *above]), passes_after(below)]
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    assert cube.scores(SET_UP, *above, CHECK, *below) == [any(verdicts)]
