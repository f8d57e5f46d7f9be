"""The name of an answer."""

from typing import NamedTuple


class Target(NamedTuple):
    """A function, or a method of a class."""

    owner: str
    member: str = ""

    @classmethod
    def parse(cls, name: str) -> "Target":
        owner, _, member = name.partition(".")
        return cls(owner, member)

    @property
    def short_name(self) -> str:
        """What follows `def`."""
        return self.member or self.owner

    def __str__(self) -> str:
        return f"{self.owner}.{self.member}" if self.member else self.owner
