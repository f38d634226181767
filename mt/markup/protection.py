"""Finding, in any text, all that a translation must carry over unchanged.

The text's format is not known here, so each inline syntax is tried where its signs occur.
"""

import html
import re
from collections.abc import Iterator, Sequence

import regex

from mt.markup import placeholders
from mt.markup.prose import is_date_pattern, non_prose_spans
from mt.markup.segments import SLOT, Segment, Span, pair_spans, spans_of
from mt.markup.syntaxes import pod
from mt.markup.syntaxes.html import BLOCKS, VOID, tag_shaped, tag_spans
from mt.text.scripts import SPACED_LETTER, UNSPACED_SCRIPTS
from mt.text.spelling import USUAL, Spelling

# Most sentences are plain prose, and are done after this one cheap search. It is fast only in `re`, and only because
# it begins with a set that rules out most characters.
_MAY_HOLD_CODES = re.compile(
    r"[^a-z ,\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u052f\u1e00-\u1eff\u4e00-\u9fff]"
    r"""(?:(?<=[^\w.:;!?'"()’“”„«»…，。、？！\u0900-\u0dff-])|(?<=[_ℹ])|(?<=[.:])[\w/:]|(?<=[a-z][A-Z])|(?<=\w\()"""
    r"|(?<=[^\d ]\d)|(?<=\d)(?!\d{0,3}[.,]?(?: [^µμ]|$))"  # a digit, unless of a short number that stands alone
    r"|(?<=-)(?<![a-z]-)(?!-? )"  # a hyphen, unless it joins words or is a dash
    r"""|(?<=yy-|dd-|MM-)|(?<=""|''))"""
)
_MAY_BE_RST = re.compile(r":`|``|`_|`:|\]_|\|\w[\w -]*\|")
# reStructuredText wants a space before a role, which writers of Chinese often leave out.
_UNSPACED_BY_MARKUP = regex.compile(rf"[{UNSPACED_SCRIPTS}](?=:[\w:]+:`)")
_MAY_BE_MARKDOWN = re.compile(r"\*.*\*|_.*_|`.*`|~~|\]\(", re.DOTALL)
# Where Markdown is only a guess, these are not its signs: the stars of a*b*c, a backslash, and GNU's `opening quote'.
_NOT_MARKDOWN = regex.compile(
    r"(?<=[\p{Latin}\d])(?:`|\*+)(?=[\p{Latin}\d])|\\|(?<![\w`])`(?=[^`']{1,100}'(?!\w)[^`]{0,200}+(?:$|(?<=\s)`\w))"
)
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_PART_OF_A_WORD = regex.compile(r"[\p{L}\p{M}\u00ad\u200b-\u200d]")
_IN_ANGLE_BRACKETS = regex.compile(r"(?<![\w<])<((?=[^>]{4})\p{L}[\p{Ll}\p{Lo}\p{M}]++(?: [\p{L}\p{M}]++){0,5})>(?!>)")
_INLINE_ELEMENTS = {"span", "strong", "small", "code", "mark", "font", "cite", "video", "audio", "picture", "canvas"}
_LISTED = re.compile(f"{SLOT}(?:(?:,| [-–—/]) {SLOT})+")
_RST_BLOCK_FOLLOWS = re.compile(r"::(?=\s*$)")


def user_patterns(patterns: Sequence[str], names: Sequence[str]) -> list[regex.Pattern[str]]:
    """A name matches as a whole word, in its own letter case."""
    compiled = [regex.compile(pattern) for pattern in patterns]
    if names:
        any_name = "|".join(regex.escape(name) for name in sorted(names, key=len, reverse=True))
        compiled.append(regex.compile(rf"(?V1)(?<!{SPACED_LETTER})(?:{any_name})(?!{SPACED_LETTER})"))
    return compiled


def protect(segment: Segment, own_patterns: Sequence[regex.Pattern[str]] = (), spelling: Spelling = USUAL) -> Segment:
    """With a code for all that is not prose. A later step may cover the codes of an earlier one."""
    for pattern in own_patterns:
        segment = segment.protect(spans_of(pattern, segment.text, "word"))
    if is_date_pattern(segment.text):
        return segment.protect([Span(0, len(segment.text), "literal")])
    if not _MAY_HOLD_CODES.search(segment.text):
        return segment
    if "^[" in segment.text:
        segment = segment.protect(placeholders.inflection_spans(segment.text))
    if "<" in segment.text:
        segment = segment.protect(pod.inline_spans(segment.text))
    if _MAY_BE_RST.search(segment.text):
        from mt.markup.syntaxes import rst  # the parsers take a while to load, and most corpora never need them

        segment = segment.protect(rst.inline_spans(_UNSPACED_BY_MARKUP.sub(" ", segment.text)))
    found = placeholders.placeholder_spans(segment.text)
    segment = segment.protect(span for span in found if not _is_spelled(segment.text, span, spelling))
    if "$1" in segment.text:
        segment = segment.protect(placeholders.dollar_spans(segment.text))
    if _MAY_BE_MARKDOWN.search(segment.text):
        from mt.markup.syntaxes import markdown

        text = _NOT_MARKDOWN.sub(lambda signs: "x" * len(signs[0]), spelling.regular(segment.text))
        segment = segment.protect(markdown.inline_spans(text))
    segment = segment.protect(_bracketed_words(segment.text))
    segment = segment.protect(tag_spans(segment.text, tag_shaped(segment.text)))
    segment = segment.protect(_addresses_and_emoji(segment))
    if "&" in segment.text:
        segment = _with_entities(segment)
    segment = segment.protect(spans_of(_RST_BLOCK_FOLLOWS, spelling.regular(segment.text), "break"))
    segment = segment.protect(non_prose_spans(segment.with_text(spelling.regular(segment.text))))
    segment = segment.protect(_listed_placeholders(segment))
    return segment.protect(_nested_pairs(segment))


def _is_spelled(text: str, span: Span, spelling: Spelling) -> bool:
    """Where % or $ is a letter, a%ku and $ina are words. A %s by itself is still a placeholder."""
    if text[span.start] not in spelling.letters or not text[span.start + 1 : span.end].isalpha():
        return False
    return span.end - span.start > 2 or text[span.start - 1 : span.start].isalpha() or text[span.end :][:1].isalpha()


def _bracketed_words(text: str) -> Iterator[Span]:
    """As in <Unknown> and <no title>. One word in lower case, as in "cp <file>", is a placeholder unless it is all."""
    for match in _IN_ANGLE_BRACKETS.finditer(text) if "<" in text else ():
        name, *others = match[1].split()
        is_a_tag = name.lower() in BLOCKS | VOID | _INLINE_ELEMENTS or f"</{name}" in text
        if not is_a_tag and (others or not name.islower() or match[0] == text):
            yield from pair_spans((match.start(), match.start(1)), (match.end(1), match.end()))


def _listed_placeholders(segment: Segment) -> list[Span]:
    """As in "{city}, {country}". A colon does not join them, since the verb of "Cannot open %s: %s" may go between."""
    text = segment.masked(lambda code: SLOT if code.kind == "placeholder" else "x")
    return spans_of(_LISTED, text, "placeholder")


def _nested_pairs(segment: Segment) -> Iterator[Span]:
    """Pairs that open together and close together, as in <b><i>this</i></b>, are one pair to the model."""
    codes = dict(zip(segment.places(), segment.codes, strict=True))
    closes_at = {code.pair: place for place, code in codes.items() if code.role == "closing"}
    done_until = 0
    for start, outer in codes.items():
        if start < done_until or outer.role != "opening" or outer.pair not in closes_at:
            continue
        end, depth = closes_at[outer.pair], 1
        while (
            (inner := codes.get(start + depth)) and inner.role == "opening" and closes_at.get(inner.pair) == end - depth
        ):
            depth += 1
        done_until = start + depth
        if depth > 1:
            yield from pair_spans((start, start + depth), (end + 1 - depth, end + 1), outer.apart)


def _addresses_and_emoji(segment: Segment) -> list[Span]:
    """An address may hold a placeholder, but ends at a tag."""
    text = segment.masked(lambda code: "x" if code.kind in ("placeholder", "word") else " ")
    return spans_of(placeholders.ADDRESS_OR_EMOJI, text)


def _with_entities(segment: Segment) -> Segment:
    """An entity that is part of a word becomes its character, so that the word stays whole. Others are codes."""

    def decoded_within_a_word(entity: re.Match[str]) -> str:
        character, text = html.unescape(entity[0]), entity.string
        between_letters = text[entity.start() - 1 : entity.start()].isalpha() and text[entity.end() :][:1].isalpha()
        is_part = _PART_OF_A_WORD.fullmatch(character) or (character in ("'", "’") and between_letters)
        return character if is_part else entity[0]

    segment = segment.with_text(_ENTITY.sub(decoded_within_a_word, segment.text))
    return segment.protect(spans_of(_ENTITY, segment.text, "sign"))
