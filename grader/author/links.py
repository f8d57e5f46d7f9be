"""The files that a notebook's prose links to."""

import re
from collections.abc import Collection
from posixpath import normpath
from urllib.parse import unquote, urlsplit

from ..core.outline import Outline

CODE = re.compile(r"(?s)(`+).*?\1|<!--.*?-->|\$\$.*?\$\$|\$[^$\n]*\$")
LINK = re.compile(r"""\]\(\s*<?([^\s)>]+)|<(?:img|a|video|audio|source)\b[^>]*?\b(?:src|href)\s*=\s*["']([^"']+)""")


def missing_links(outline: Outline, files: Collection[str]) -> list[str]:
    """A link to another notebook is to another assignment, and not to a part of this one."""
    prose = (CODE.sub("", cell.text) for cell in outline.cells if not cell.is_code)
    targets = (first or second for text in prose for first, second in LINK.findall(text))
    local = (urlsplit(target).path for target in targets if not re.match(r"\w+:|//|www\.", target))
    paths = {normpath(unquote(path)) for path in local if re.search(r"\.\w+$", path) and not path.endswith(".ipynb")}
    return sorted(paths - set(files))
