"""A regrade after one check has changed runs that check alone, and gives what a fresh class would."""

import pytest

from classroom import Classroom
from kit import edit, table
from small import OPENING, Small, a_check, answer, ipynb

AREA = a_check("area", '{"side": 2}', '{"side": rng.integers(3, 9)}')
VOLUME = a_check("volume", '{"side": 2}', '{"side": rng.integers(3, 9)}')


@pytest.fixture
def homework(tmp_path):
    cells = [answer("def area(side):", "return side * side"), answer("def volume(side):", "return area(side) * side")]
    return Small(tmp_path, cells, [AREA, VOLUME]).built()


def work(log, area="side * side", volume="area(side) * side"):
    noting = f"open({str(log)!r}, 'a').write('volume ')"
    return ipynb(
        OPENING, f"def area(side):\n    return {area}", f"def volume(side):\n    {noting}\n    return {volume}"
    )


def test_only_the_changed_check_runs_again(homework, tmp_path):
    room, log = Classroom(tmp_path, homework), tmp_path / "calls"
    room.run({"right.ipynb": work(log), "wrong.ipynb": work(log, volume="0")}, "--unconfined")
    log.unlink()
    edit(homework.root / "reference/checks.py", "'area', points=1", "'area', points=3")
    homework.built()
    assert "Graded 2 of 2" in room.run(None, "--unconfined")
    assert room.scores() == {"right": 4, "wrong": 3}
    assert not log.exists()


@pytest.mark.parametrize("inputs", ["rng.integers(-9, -3)", "rng.integers(20, 30)"])
def test_a_verdict_that_moves_takes_its_stand_ins_with_it(homework, tmp_path, inputs):
    room, fresh, log = Classroom(tmp_path, homework), Classroom(tmp_path / "fresh", homework), "calls"
    files = {
        "right.ipynb": work(log),
        "positive.ipynb": work(log, area="side * abs(side)"),
        "large.ipynb": work(log, area="side * side * (abs(side) > 9 or side == 2)"),
        "both.ipynb": work(log, area="side * abs(side)", volume="area(side) + side"),
        "missing.ipynb": work(log, area="side * side if side < 9 else open('gone')"),
    }
    room.run(files)
    before = table(room.out)
    edit(homework.root / "reference/checks.py", "rng.integers(3, 9)", inputs)
    homework.built()
    room.run()
    fresh.folder.mkdir()
    fresh.run(files)
    assert before != table(room.out) == table(fresh.out)
    assert ("stood in" in room.page("large")) == ("stood in" in fresh.page("large"))
