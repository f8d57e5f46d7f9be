"""Lines of a requirements file. Colab reads them before any library is installed, so this imports none."""

import re


def distribution_name(requirement: str) -> str:
    """Without its extras and versions: "scikit-learn" for "scikit-learn>=1.4"."""
    return re.split(r"[^\w.-]", requirement.strip())[0]


def installed_version(requirement: str) -> str | None:
    """None if it is not installed here."""
    from importlib import metadata  # It is slow to import, and most grades never ask.

    try:
        return metadata.distribution(distribution_name(requirement)).version
    except (metadata.PackageNotFoundError, ValueError):
        return None
