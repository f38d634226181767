"""reStructuredText's inline markup, as docutils finds it."""

import re
from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser, languages, states

from mt.markup.segments import Span, pair_spans

_TITLE_AND_ADDRESS = re.compile(r"`.+?(\s<[^<>]+>`__?)", re.DOTALL)
_IN_SINGLE_BACKTICKS = re.compile(r"`[^`]")  # which Markdown has too
_REPORT_NOTHING = 5
_WINDOW = 3000  # characters; docutils takes quadratic time over markup that never closes


def _any_role(rawsource: str, text: str, role: str, lineno: int) -> tuple[list[Any], list[Any]]:
    """A role is taken as it stands, and none is run."""
    return [nodes.literal(rawsource, text)], []


@cache
def _settings() -> Any:
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = _REPORT_NOTHING
    return settings


def inline_spans(text: str) -> Iterator[Span]:
    """Roles, literals, references and substitutions. Of a link with an address, the title is text.

    Emphasis is spelled as in Markdown, and is left to that parser. But beside roles or literals, a single word
    between stars is by Sphinx's custom the name of a parameter.
    """
    start = 0
    while start < len(text):
        end = start + _WINDOW
        if end < len(text) and (stop := text.rfind(". ", start + _WINDOW // 2, end)) >= 0:
            end = stop + len(". ")
        for span in _spans(text[start:end]):
            yield span._replace(start=start + span.start, end=start + span.end, pair=start + span.pair)
        start = end


def _spans(text: str) -> Iterator[Span]:
    inliner, document = states.Inliner(), utils.new_document("", _settings())
    inliner.init_customizations(_settings())
    # Not by a subclass, in which the class would not find its own patterns.
    inliner.interpreted, inliner.implicit_dispatch = _any_role, []
    memo = SimpleNamespace(document=document, language=languages.get_language("en"))
    found, _ = inliner.parse(text, 0, memo, document)
    describes_code = any(
        isinstance(node, nodes.literal) and not _IN_SINGLE_BACKTICKS.match(node.rawsource) for node in found
    )
    place = 0
    for node in found:
        source = getattr(node, "rawsource", "")
        start = text.find(source, place) if source else -1
        if start < 0:
            continue
        place = start + len(source)
        if isinstance(node, nodes.reference) and (link := _TITLE_AND_ADDRESS.fullmatch(source)):
            yield from pair_spans((start, start + len("`")), (start + link.start(1), place), apart=True)
        elif isinstance(node, nodes.emphasis):
            if describes_code and " " not in source:
                yield Span(start, place, "literal", apart=True)
        elif not isinstance(node, nodes.strong | nodes.problematic):
            yield Span(start, place, "literal", apart=True)
