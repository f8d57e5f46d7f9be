"""gradekit packages and grades notebook assignments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import grade
    from .author.bundle import enter_bundle
    from .author.checks import Check, Mistake
    from .core.errors import GradekitError
    from .core.report import CheckResult, Report

__all__ = ["Check", "CheckResult", "GradekitError", "Mistake", "Report", "enter_bundle", "grade"]

_HOMES = {
    "grade": ".api",
    "enter_bundle": ".author.bundle",
    "Check": ".author.checks",
    "Mistake": ".author.checks",
    "GradekitError": ".core.errors",
    "CheckResult": ".core.report",
    "Report": ".core.report",
}


def __getattr__(name: str) -> Any:
    """Import on first use: every command and every child process passes through this file."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(_HOMES[name], __name__), name)
