"""What the end of a cell does to its figures."""

import io
import sys
from contextlib import suppress

MOST_FIGURES = 6
DOTS_PER_INCH = 80


def close_figures(*, keep: bool) -> list[bytes]:
    """As Jupyter does, so that the next cell starts a new one. With `keep`, return them as PNG files."""
    if not (pyplot := sys.modules.get("matplotlib.pyplot")):
        return []
    pictures = []
    if keep:
        for number in pyplot.get_fignums()[:MOST_FIGURES]:
            file = io.BytesIO()
            pyplot.figure(number).savefig(file, format="png", dpi=DOTS_PER_INCH, bbox_inches="tight")
            pictures.append(file.getvalue())
    pyplot.close("all")
    return pictures


def draw_once() -> None:
    """The first figure of a process is by far the slowest. This one leaves no trace in pyplot."""
    with suppress(Exception):
        from matplotlib.figure import Figure

        figure = Figure()
        figure.subplots().plot([0, 1], label="$x^2$")
        figure.legend()
        figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
