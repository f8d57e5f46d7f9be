"""Lines of a requirements file. Colab reads them before any library is installed, so this imports none."""

import re


def distribution_name(requirement: str) -> str:
    """Without its extras and versions: "scikit-learn" for "scikit-learn>=1.4"."""
    return re.split(r"[^\w.-]", requirement.strip())[0]
