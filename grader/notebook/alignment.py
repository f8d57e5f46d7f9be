"""Finds which cell of a student's notebook is which of the assignment's, with or without their metadata."""

import re
from bisect import bisect_left
from difflib import SequenceMatcher

from ..core.outline import SHOWN_TESTS, OutlineCell, Role
from .cells import Cell
from .furniture import HAND_IN, SET_UP, without_pictures

CHECK_CALL = re.compile(r"""(?:import selfcheck\n)?\w+\.check\(["']([^"'\n]+)["']\)""")
OTTERS_END_MARK = "<!-- END QUESTION -->"
LEAST_LIKENESS = 0.5
MOST_CANDIDATES = 300  # Between two cells that are known.


class Alignment:
    def __init__(self, outline: list[OutlineCell], cells: list[Cell]) -> None:
        self.outline, self.cells = outline, list(filter(_may_matter, cells))
        self._found: dict[int, int] = {}  # By place in the outline, the place among the cells.
        self._match_labels()
        self._match_texts()
        self.recognised = len(self._found)
        self._match_likeness()
        self.counterparts = {place: self.cells[index] for place, index in self._found.items()}
        self.added: dict[int, list[Cell]] = {}  # By the place that they follow, or -1.
        places, place = {index: place for place, index in self._found.items()}, -1
        stubs = {cell.text.strip() for cell in outline if cell.role is Role.ANSWER and cell.is_code}
        for index, cell in enumerate(self.cells):
            if index in places:
                place = places[index]
            elif cell.source.strip() not in stubs:  # A copy of a blank would only undo the answer.
                self.added.setdefault(self._past_deleted(place) if cell.is_code else place, []).append(cell)

    def _past_deleted(self, place: int) -> int:
        """Code that follows no answer may need the provided cells that the student's notebook has lost."""
        if place >= 0 and self.outline[place].role is Role.ANSWER:
            return place
        for cell in self.outline[place + 1 :]:
            if cell.role is not Role.PROVIDED or place + 1 in self._found:
                break
            place += 1
        return place

    def answer_at(self, place: int) -> list[Cell]:
        """The cell, and those that the student added below it."""
        own = self.counterparts.get(place)
        added = self.added.get(place, [])
        return [own, *added] if own else list(added)

    def is_blank(self, place: int) -> bool:
        """Whether that answer is as it was handed out."""
        written = [cell.source.strip() for cell in self.answer_at(place) if cell.is_code == self.outline[place].is_code]
        return written == [self.outline[place].text.strip()]

    @property
    def is_a_stranger(self) -> bool:
        """Whether it has little of this assignment in it."""
        return 2 * self.recognised < sum(cell.role is not Role.ANSWER for cell in self.outline)

    def answers_written(self) -> int:
        places = [place for place in self.counterparts if self.outline[place].role is Role.ANSWER]
        return 0 if self.is_a_stranger else sum(not self.is_blank(place) for place in places)

    def _match_labels(self) -> None:
        """Of a cell and its copies, the first has the place, and the others count as added."""
        places = {label: place for place, cell in enumerate(self.outline) for label in cell.labels}
        for index, cell in enumerate(self.cells):
            call = CHECK_CALL.fullmatch(cell.source.strip()) if cell.is_code else None
            for label in (*cell.labels, *([call[1]] if call else [])):
                if label in places and places[label] not in self._found:
                    self._found[places[label]] = index
                    break

    def _match_texts(self) -> None:
        """Blank answers all look alike, so they anchor nothing."""
        taken = set(self._found.values())
        places = [p for p, cell in enumerate(self.outline) if p not in self._found and cell.role is not Role.ANSWER]
        ours = [without_pictures(self.outline[place].text).strip() for place in places]
        known = set(ours)
        texts = [without_pictures(cell.source).strip() for cell in self.cells]
        indexes = [index for index, text in enumerate(texts) if index not in taken and text in known]
        indexes = indexes[: 4 * len(ours)]
        theirs = [texts[index] for index in indexes]
        for first, other, size in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
            self._found |= {places[first + step]: indexes[other + step] for step in range(size)}

    def _match_likeness(self) -> None:
        known, gaps = sorted(self._found), dict[int, list[int]]()
        for place in range(len(self.outline)):
            if place not in self._found:
                gaps.setdefault(bisect_left(known, place), []).append(place)
        for gap, places in gaps.items():
            start = self._found[known[gap - 1]] + 1 if gap else 0
            end = self._found[known[gap]] if gap < len(known) else len(self.cells)
            taken = set(self._found.values())
            self._pair(places, [index for index in range(start, end) if index not in taken][:MOST_CANDIDATES])

    def _pair(self, places: list[int], indexes: list[int]) -> None:
        """In order, and so that the pairs are as alike as can be."""
        words = [_words(self.cells[index].source) for index in indexes]
        best: list[tuple[float, dict[int, int]]] = [(0.0, {})] * (len(indexes) + 1)
        for place in places:
            ours, above, best = self.outline[place], best, [(0.0, {})]
            own_words = _words(ours.text)
            for column, index in enumerate(indexes):
                options = [best[column], above[column + 1]]
                if likeness := _likeness(ours, own_words, self.cells[index], words[column]):
                    options.append((above[column][0] + likeness, above[column][1] | {place: index}))
                best.append(max(options, key=lambda option: option[0]))
        self._found |= best[-1][1]


def _may_matter(cell: Cell) -> bool:
    is_furniture = cell.source.startswith(SHOWN_TESTS) or cell.source.strip() in (OTTERS_END_MARK, SET_UP, HAND_IN)
    return bool(cell.source.strip() or cell.labels) and not is_furniture


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", without_pictures(text)[:20_000]))


def _likeness(ours: OutlineCell, own_words: set[str], theirs: Cell, words: set[str]) -> float:
    shared = len(own_words & words) / (len(own_words | words) or 1)
    if ours.role is Role.ANSWER:
        named = len(words.intersection(ours.names)) / (len(ours.names) or 1)
        if theirs.source.strip() == ours.text.strip():  # Any cell that has the answer's names is likelier.
            return 1.05 if named else 0.5
        return 0.1 + shared + named if ours.is_code == theirs.is_code else 0.0
    return 2 * shared if shared >= LEAST_LIKENESS and ours.is_code == theirs.is_code else 0.0
