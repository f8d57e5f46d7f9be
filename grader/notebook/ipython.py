"""IPython's own transformer, held to a budget. This module is slow to import."""

from collections.abc import Callable

from IPython.core.inputtransformer2 import TransformerManager


class Transformer(TransformerManager):
    def __init__(self, is_python: Callable[[str], bool], spend: Callable[[int], None]) -> None:
        """`spend` is told of each pass over a cell, and its length."""
        super().__init__()  # type: ignore[no-untyped-call]
        self.is_python, self.spend = is_python, spend

    def do_token_transforms(self, lines: list[str]) -> list[str]:
        """No line of valid Python needs one, and its parser is far quicker than IPython's search."""
        text = "".join(lines)
        if self.is_python(text) or not any(escape in text for escape in "%!?,;/"):
            return lines
        return list(super().do_token_transforms(lines))  # type: ignore[no-untyped-call]

    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        self.spend(sum(map(len, lines)))
        return super().do_one_token_transform(lines)  # type: ignore[no-untyped-call, no-any-return]


def is_line_magic(name: str) -> bool:
    from IPython.core.magics import execution, extension, osm, packaging, pylab

    families = (
        execution.ExecutionMagics,
        extension.ExtensionMagics,
        osm.OSMagics,
        packaging.PackagingMagics,
        pylab.PylabMagics,
    )
    return any(name in family.magics["line"] for family in families)
