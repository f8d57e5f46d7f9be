"""Markdown, formulas and code as HTML in which nothing can run, load or pass for a part of our page."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from xml.etree.ElementTree import tostring

import nh3
from markupsafe import Markup, escape

from .preview import MOST_PICTURE_BYTES

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST_FORMULA = 4_000
DEFINES_A_MACRO = re.compile(r"\\(def|let|(re)?new(command|environment)|DeclareMathOperator)(?![A-Za-z])")
PROSE_TAGS = (
    "b blockquote br caption code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img li ol p pre s span strong sub sup "
    "table tbody td tfoot th thead tr u ul"
)
FORMULA_TAGS = (
    "math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace msqrt mstyle "
    "msub msubsup msup mtable mtd mtext mtr munder munderover"
)
FORMULA_ATTRIBUTES = "accent columnalign display displaystyle fence form linethickness mathvariant stretchy width"
ATTRIBUTES = {
    "img": {"src", "width"},
    "ol": {"start"},
    **dict.fromkeys(("td", "th"), {"colspan", "rowspan"}),
    **dict.fromkeys(FORMULA_TAGS.split(), set(FORMULA_ATTRIBUTES.split())),
}
DROPPED_TAGS = "a center details font mark small summary"  # Their text stays.
TAGS = {*PROSE_TAGS.split(), *FORMULA_TAGS.split()}
NO_TAG = re.compile(rf"<(?!/?({'|'.join([*PROSE_TAGS.split(), *DROPPED_TAGS.split()])})[\s/>])", re.IGNORECASE)
NO_PICTURE = {"img": {"alt": "[a picture that was not handed in, or is too large]"}}


def cleaned(html: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """An image shows only if it is one of `pictures`, by name."""
    room = MOST_PICTURE_BYTES  # One picture may be named a thousand times.

    def with_own_pictures(tag: str, attribute: str, value: str) -> str | None:
        nonlocal room
        if attribute != "src":
            return value
        address = (pictures or {}).get(PurePosixPath(unquote(value).removeprefix("attachment:")).name, "")
        room -= len(address)
        return address if address and room >= 0 else None

    return Markup(
        nh3.clean(
            html,
            TAGS,
            attributes=ATTRIBUTES,
            attribute_filter=with_own_pictures,
            url_schemes={"attachment"},
            set_tag_attribute_values=NO_PICTURE,
        )
    )


def markdown(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    return cleaned(_markdown_parser().render(text), pictures)


@lru_cache(4096)
def sentence(text: str) -> Markup:
    """Text that stays as it was typed, but for `code` and $formulas$."""
    return cleaned(_sentence_parser().renderInline(text)) if "`" in text or "$" in text else escape(text)


def with_code(text: str) -> Markup:
    """A message of ours. It may quote a student's line, so a dollar sign in it begins no formula."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


@lru_cache(1024)
def highlighted_lines(code: str) -> list[Markup]:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    html = highlight(code, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return list(map(Markup, html.removesuffix("\n").split("\n")))


def _formula(latex: str, options: dict[str, Any]) -> str:
    return _typeset(latex, "block" if options["display_mode"] else "inline")


@lru_cache(4096)
def _typeset(latex: str, display: str) -> str:
    """One that cannot be typeset is shown as it was written. Macros could make a short one endless."""
    from latex2mathml.converter import convert_to_element

    if len(latex) <= LONGEST_FORMULA and not DEFINES_A_MACRO.search(latex):
        with suppress(Exception):  # Each slip in LaTeX has an exception of its own.
            # In LaTeX a bare % would hide the rest of its line.
            element = convert_to_element(re.sub(r"(?<!\\)%", r"\\%", latex), display=display)
            return tostring(element, "unicode").replace("&amp;#x", "&#x")  # It holds its symbols as references.
    return f"<code>{escape(latex)}</code>"


def _typed_html(_renderer: object, tokens: Any, at: int, *_: object) -> str:
    """In `vector<int>` or `a <style> tag`, what looks like HTML is part of the answer."""
    html: str = tokens[at].content
    is_a_comment = html.startswith("<!--") and html.find("-->") == len(html.rstrip()) - len("-->")
    return "" if is_a_comment else NO_TAG.sub("&lt;", html)


@cache
def _markdown_parser() -> "MarkdownIt":
    """A link stays as it was typed, so that the reader sees where it leads."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.amsmath import amsmath_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(["link", "autolink", "reference"])
    for kind in ("html_inline", "html_block"):
        parser.add_render_rule(kind, _typed_html)
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True, renderer=_formula)
    return parser.use(amsmath_plugin, renderer=lambda latex: _typeset(latex, "block"))


@cache
def _sentence_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("zero").enable("backticks")
    return parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, renderer=_formula)
