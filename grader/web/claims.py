"""Which answer each marker has open, so that no two are offered the same. Losing this file loses nothing."""

import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

LONGEST_CLAIM_SECONDS = 15 * 60


class Marker(NamedTuple):
    name: str
    browser: str  # Two people may give the same name.


class Claims:
    def __init__(self, out: Path) -> None:
        self.db = sqlite3.connect(out / ".state" / "claims.sqlite", isolation_level=None, check_same_thread=False)
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.execute("CREATE TABLE IF NOT EXISTS claims (browser PRIMARY KEY, name, pile UNIQUE, time)")

    def of_others(self, marker: Marker) -> dict[str, str]:
        """Their names, by pile."""
        rows = self.db.execute(
            "SELECT pile, name FROM claims WHERE browser != ? AND time > ?", [marker.browser, _lapse()]
        )
        return dict(rows)

    def take_first(self, marker: Marker, piles: Iterable[str]) -> str | None:
        """The marker lets go of what they had, and gets the first of these that is free."""
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            self.db.execute("DELETE FROM claims WHERE browser = ? OR time <= ?", [marker.browser, _lapse()])
            taken = self.of_others(marker)
            if free := next((pile for pile in piles if pile not in taken), None):
                self.db.execute(
                    "INSERT INTO claims VALUES (?, ?, ?, ?)", [marker.browser, marker.name, free, time.time()]
                )
        return free


def _lapse() -> float:
    return time.time() - LONGEST_CLAIM_SECONDS
