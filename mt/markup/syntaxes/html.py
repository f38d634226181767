"""HTML: its tags as codes, and its character references as the characters that they stand for."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mt.markup.segments import Code, Inner, Kind, Segment, Span, Syntax

BLOCKS = frozenset(
    {
        "address", "article", "aside", "base", "blockquote", "body", "button", "caption", "center", "col", "colgroup",
        "datalist", "dd", "desc", "details", "dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer",
        "form", "h1", "h2", "h3", "h4", "h5", "h6", "head", "header", "hgroup", "hr", "html", "iframe", "label",
        "legend", "li", "link", "main", "menu", "meta", "nav", "noscript", "ol", "optgroup", "option", "p", "pre",
        "script", "search", "section", "select", "style", "summary", "table", "tbody", "td", "template", "textarea",
        "tfoot", "th", "thead", "title", "tr", "ul",
    }
)  # fmt: skip
VOID = frozenset(
    {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
)
_VERBATIM = {"code", "kbd", "math", "pre", "samp", "script", "style", "svg", "textarea", "tt", "var"}
# Any other name in angle brackets, with no partner and no attributes, stands for a value: "usage: cp <file>".
_ALSO_WORDS = {"base", "input", "link", "param", "source", "track"}
_OFTEN_UNCLOSED = (VOID - _ALSO_WORDS) | {"b", "div", "i", "li", "p", "td", "tr"}
_TEXT_ATTRIBUTES = {"alt", "title", "placeholder", "aria-label", "aria-description"}
_DESCRIPTIONS = {"description", "og:title", "og:description", "twitter:title", "twitter:description"}
# As the HTML standard reads them. html.parser tells neither where a tag ends nor where an attribute's value lies.
_TAG = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z))|<(?:[!?]|/(?![A-Za-z]))[^>]*+(?:>|\Z)"""
    r"""|<(/?)([A-Za-z][^\s/>]*+)(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+(?:>|\Z)""",
    re.DOTALL,
)
_END_OF_RAW_TEXT = {name: re.compile(rf"</\s*{name}\s*>|\Z", re.IGNORECASE) for name in ("script", "style")}
_ATTRIBUTE = re.compile(r"""(?<![^\s"'<>/=])([^\s"'<>/=]++)\s*+=\s*+("[^"]*"|'[^']*'|[^\s"'>]+)""")
_TEMPLATE = re.compile(
    r"\{\{.{1,500}?\}\}|\{%.{1,500}?%\}|\{#.{1,500}?#\}|<%.{1,500}?%>|<\?(?:php\b|=)(?:(?!<\?).)*?\?>", re.DOTALL
)
# Material's icon fonts draw a word, such as "delete", as its picture.
_UNTRANSLATED_CLASS = re.compile(r"(?<!\S)(?:notranslate|material-(?:icons|symbols)[\w-]*)(?!\S)")
# The content of an icon, or of the link that a site generator puts after a heading.
_ORNAMENT = re.compile(r"[¶#\ue000-\uf8ff]?")
_SPACES = re.compile(r"[ \t\n\r\f]+")
# What looks like a tag in a string that is not known to be HTML. It takes in XML, and the <0> of React's i18next.
_TAG_SHAPED = re.compile(
    r"<!--.{0,2000}?-->|<(/?)([A-Za-z0-9][\w:.-]*+)"
    r"""(?:\s(?:="[^"<]*+"|"[^"<>]*+"|'[^'<>]*+'|[^<>]){0,2000}+)?/?>""",
    re.DOTALL,
)
_BB_CODE = re.compile(r"\[(/?)([a-z]{1,12})(?:=[^\]]{1,300})?\]")


class Tag(NamedTuple):
    """A comment or a declaration has no name."""

    start: int
    end: int
    name: str
    closes: bool
    text: str

    @staticmethod
    def of(match: re.Match[str], text: str) -> "Tag":
        """The match's two groups are the slash of a closing tag, and the name."""
        return Tag(*match.span(), (match[2] or "").lower(), bool(match[1]), text[match.start() : match.end()])

    @property
    def is_empty(self) -> bool:
        return not self.name or self.name in VOID or self.text.endswith("/>")

    @property
    def attributes(self) -> dict[str, str]:
        return {name: self.text[start:end].strip("\"'") for name, (start, end) in self.value_spans.items()}

    @property
    def value_spans(self) -> dict[str, tuple[int, int]]:
        """Where in the tag's text each attribute's value lies, with its quotes."""
        return {match[1].lower(): match.span(2) for match in _ATTRIBUTE.finditer(self.text)}

    @property
    def translates(self) -> bool | None:
        """Whether its content is translated, or None if it does not say."""
        attributes = self.attributes
        if attributes.get("translate", "").lower() in ("yes", "no"):
            return attributes["translate"].lower() == "yes"
        return False if self.name in _VERBATIM or _UNTRANSLATED_CLASS.search(attributes.get("class", "")) else None

    @property
    def translates_attributes(self) -> bool:
        """What is typed into a <textarea> stays, but its hints are for people."""
        if self.name == "textarea":
            return self._replace(name="input").translates is not False
        return self.translates is not False


def tags_of(text: str) -> list[Tag]:
    """The tags of an HTML document or fragment. Those inside a template's expressions do not count."""
    blanked = _TEMPLATE.sub(lambda match: "x" * len(match[0]), text)
    tags, place = [], 0
    while (match := _TAG.search(blanked, place)) and match[0].endswith(">"):
        tags.append(tag := Tag.of(match, text))
        is_raw = tag.name in _END_OF_RAW_TEXT and not tag.closes and not tag.is_empty
        closing = _END_OF_RAW_TEXT[tag.name].search(blanked, tag.end) if is_raw else None
        place = closing.start() if closing else tag.end
    return tags


def tag_shaped(text: str) -> list[Tag]:
    """What may be tags in any text, with BBCode's [b] and [/b]."""
    found = [Tag.of(match, text) for match in _TAG_SHAPED.finditer(text)]
    if "[/" in text and not found:
        in_brackets = [Tag.of(match, text) for match in _BB_CODE.finditer(text)]
        closed = {tag.name for tag in in_brackets if tag.closes}
        return [tag for tag in in_brackets if tag.name in closed]
    return found


def partners(tags: Sequence[Tag]) -> dict[int, int]:
    """For the index of each tag that is closed, the index of its closing tag."""
    found: dict[int, int] = {}
    unclosed: list[int] = []
    open_names: Counter[str] = Counter()
    for index, tag in enumerate(tags):
        if tag.closes and open_names[tag.name]:
            while True:  # those opened since then are never closed
                opening = unclosed.pop()
                open_names[tags[opening].name] -= 1
                if tags[opening].name == tag.name:
                    break
            found[opening] = index
        elif not tag.closes and not tag.is_empty:
            unclosed.append(index)
            open_names[tag.name] += 1
    return found


def tag_spans(text: str, tags: Sequence[Tag]) -> Iterator[Span]:
    """A span for each tag, and a single one for each element whose content is not translated."""
    closing_of = partners(tags)
    opening_of = {closing: opening for opening, closing in closing_of.items()}
    done_until = 0
    for index, tag in enumerate(tags):
        if tag.start < done_until:
            continue
        kind: Kind = "break" if tag.name in BLOCKS else "tag"
        if index in closing_of and tag.translates is False:
            done_until = tags[closing_of[index]].end
            yield Span(tag.start, done_until, "break" if tag.name in BLOCKS else "literal")
        elif kind == "tag" and closing_of.get(index) == index + 1 and _is_ornament(text, tag, tags[index + 1]):
            done_until = tags[index + 1].end
            yield Span(tag.start, done_until, "tag")
        elif tag.name == "br":
            sentence_goes_on = text[tag.end : tag.end + 20].lstrip()[:1].islower()
            yield Span(tag.start, tag.end, "tag" if sentence_goes_on else "break")
        elif index not in closing_of and tag.name not in _OFTEN_UNCLOSED and re.fullmatch(r"<\w[^=/]*>", tag.text):
            yield Span(tag.start, tag.end, "placeholder")
        elif tag.is_empty or kind == "break":
            yield Span(tag.start, tag.end, kind)
        else:
            yield Span(tag.start, tag.end, kind, "closing" if tag.closes else "opening", opening_of.get(index, index))


def _is_ornament(text: str, opening: Tag, closing: Tag) -> bool:
    """Such an element is one code, since as a pair it would be put around words, or among them."""
    return "=" in opening.text and bool(_ORNAMENT.fullmatch(html.unescape(text[opening.end : closing.start])))


def text_attributes(tag: Tag) -> Iterator[tuple[int, int]]:
    """Where in the tag's text the values lie that people read, with their quotes."""
    if tag.closes or not tag.name or not tag.translates_attributes:
        return
    attributes, wanted = tag.attributes, set(_TEXT_ATTRIBUTES)
    if tag.name == "meta" and attributes.get("name", attributes.get("property", "")).lower() in _DESCRIPTIONS:
        wanted.add("content")
    if tag.name == "input" and attributes.get("type", "").lower() in ("submit", "reset", "button"):
        wanted.add("value")
    if tag.name in ("optgroup", "option", "track"):
        wanted.add("label")
    yield from sorted(span for name, span in tag.value_spans.items() if name in wanted and attributes[name].strip())


def with_text_attributes(code: Code) -> Code:
    """A tag's code, told which of its attributes are translated."""
    tags = tag_shaped(code.text) if code.kind in ("tag", "break") else []
    if not tags or not all(later.closes for later in tags[1:]):
        return code
    tag = tags[0]
    inner = tuple(Inner(tag.start + start, tag.start + end, ATTRIBUTE) for start, end in text_attributes(tag))
    return replace(code, inner=inner)


def _with_templates(segment: Segment) -> Segment:
    return segment.protect(
        Span(*match.span(), "placeholder" if match[0].startswith(("{{", "<%=", "<?=", "<?php echo")) else "tag")
        for match in _TEMPLATE.finditer(segment.text)
    )


def _unescaped(segment: Segment) -> Segment:
    return segment.with_text(html.unescape(_SPACES.sub(" ", segment.text)))


def _escaped(text: str) -> str:
    return html.escape(text, quote=False).replace("\u00a0", "&nbsp;")


class Html(Syntax):
    """The content of an element."""

    def parse(self, string: str) -> Segment:
        segment = Segment.of(string)
        segment = _with_templates(segment.protect(tag_spans(segment.text, tags_of(segment.text)))).sealed()
        return _unescaped(Segment(segment.text, tuple(map(with_text_attributes, segment.codes))))

    def render(self, segment: Segment) -> str:
        return segment.spelled(_escaped)


class Attribute(Syntax):
    """An attribute's value, with its quotes."""

    def parse(self, string: str) -> Segment:
        value = string[1:-1] if string[:1] in "\"'" else string
        return _unescaped(_with_templates(Segment.of(value)).sealed())

    def render(self, segment: Segment) -> str:
        return '"' + segment.spelled(lambda text: _escaped(text).replace('"', "&quot;")) + '"'


HTML, ATTRIBUTE = Html(), Attribute()
