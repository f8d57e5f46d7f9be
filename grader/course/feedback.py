"""Feedback for where a page cannot go: a gradebook's comment column, and a notebook."""

import json
import re

from ..core.report import CheckResult
from ..grading.excerpts import Excerpt
from .records import Record
from .standing import Grade


def short_comment(grade: Grade, out_of: float) -> str:
    """With none of the student's own text."""
    parts = [f"{grade.score:g} of {out_of:g}."]
    checks = {check.id for check in grade.checks}
    parts += [remark for subject, remark in grade.remarks.items() if subject not in checks]
    for check in grade.checks:
        if check.score < check.max_score or grade.said_of(check.id):
            said = [f"{check.id}: {_score_of(check)} of {check.max_score:g}.", check.hint, grade.said_of(check.id)]
            parts += [part for part in said if part]
    return " ".join(parts)


def as_notebook(title: str, record: Record | None, grade: Grade, out_of: float) -> bytes:
    checks = {check.id for check in grade.checks}
    opening = [remark for subject, remark in grade.remarks.items() if subject not in checks]
    if record:
        if record.graded_files:
            opening.append(f"Graded: {', '.join(record.graded_files)}")
        opening += record.report.notes
    preamble = _verbatim("\n".join(opening))
    texts = [f"# {_escaped(title)}\n\n**{grade.score:g} / {out_of:g}**\n\n{preamble}"]
    texts += [_section(check, record, grade) for check in grade.checks]
    cells = [{"cell_type": "markdown", "metadata": {}, "source": text} for text in texts]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}, indent=1).encode()


def _section(check: CheckResult, record: Record | None, grade: Grade) -> str:
    paragraphs = [f"## {_escaped(check.id)}: {_score_of(check)} / {check.max_score:g}", _escaped(check.title)]
    if said := [text for text in (check.message, grade.said_of(check.id)) if text]:
        paragraphs.append(_verbatim("\n".join(said)))
    if record and not check.has_full_marks and (excerpts := record.excerpts(check.id)):
        paragraphs += ["Your code:", _verbatim("\n\n".join(map(_numbered, excerpts)))]
    return "\n\n".join(paragraphs)


def _score_of(check: CheckResult) -> str:
    return "not marked yet, so 0" if check.status == "unmarked" else f"{check.score:g}"


def _numbered(excerpt: Excerpt) -> str:
    lines = enumerate(excerpt.text.split("\n"), excerpt.first_line)
    return "\n".join([f"In {excerpt.place}:", *(f"{number:>4}  {line}" for number, line in lines)])


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]$&#])", r"\\\1", text)


def _verbatim(text: str) -> str:
    """In a fence that is longer than any in the text, so that Markdown shows it as it is."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}" if text else ""
