"""A whole text is taken from the memory, or else split into sentences and joined again from their translations."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from mt.engines.protocol import Hypothesis
from mt.markup.layout import with_wraps
from mt.markup.plurals import count_code
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.markup.syntaxes import icu
from mt.markup.syntaxes.xliff import Xliff
from mt.memory.memory import Memory
from mt.text.normalization import tidy
from mt.translator import quality
from mt.translator.candidates import Candidate, Job, warnings_for
from mt.translator.messages import Message, Text
from mt.translator.prompt import Count
from mt.translator.repair import Constraints
from mt.translator.split import Block, ExactMatch, Sentence, Splitter


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the log-probability over the length to the power of the length penalty
    confidence: float  # the geometric mean of the tokens' probabilities
    warnings: tuple[str, ...]
    origin: Literal["model", "near", "exact"] = "model"  # the last two are matches from a memory
    match: int | None = None  # how similar the match is, in percent; of several, the weakest
    quality: float | None = None  # the chrF to be expected, if training has fitted an estimate
    features: dict[str, float] = field(default_factory=dict, compare=False)  # that the estimate is made from

    @classmethod
    def of(cls, text: str, hypotheses: Sequence[Hypothesis], length: int, length_penalty: float) -> "Translation":
        """`hypotheses` are those of its sentences, and have `length` tokens in all."""
        total = sum(each.log_probability for each in hypotheses)
        return cls(text, total / length**length_penalty, math.exp(total / length), ())


class SplitText(NamedTuple):
    message: Message
    segments: list[list[Block]]  # for each of the message's segments
    jobs: list[Job]  # for each sentence in them


def split_text(text: Text, number: int, splitter: Splitter) -> SplitText | Translation:
    """Gives a translation if the model is not needed. The text's `number` seeds its samples."""
    if splitter.memory and (match := _exact_match(text, splitter.memory)) is not None:
        return Translation(match, 0.0, 1.0, (), "exact", 100, 100.0)
    try:
        split = SplitText(Message(text.string, text.syntax, splitter.direction), [], [])
    except icu.TooDeep:
        return _untranslated(text)
    for segment, syntax, count in split.message.segments(text.number):
        protected = splitter.protected(segment)
        blocks, constraints = splitter.split(protected), Constraints.of(protected, syntax)
        split.segments.append(blocks)
        for sentence in (part for block in blocks for part in block.parts if isinstance(part, Sentence)):
            seed = sampling_seed(splitter.decoding.seed, number, len(split.jobs))
            split.jobs.append(Job(sentence, constraints, seed, _count_in(sentence, protected, count)))
    return split


def _count_in(sentence: Sentence, whole: Segment, number: int | None) -> Count | None:
    code = None if number is None or str(number) in sentence.text else count_code(whole)
    return next((Count(mark, str(number)) for mark, own in sentence.codes.items() if own is code), None)


def sampling_seed(seed: int | None, text_number: int, sentence_number: int) -> int:
    return zlib.crc32(f"{seed} {text_number} {sentence_number}".encode())


def _untranslated(text: Text) -> Translation:
    return Translation(text.string, 0.0, 1.0, ("untranslated",), quality=0.0)


def _exact_match(text: Text, memory: Memory) -> str | None:
    """An approved translation of the whole, with its own access key and white space."""
    syntax = text.syntax.literal()
    segment = syntax.parse(text.string)
    before, core, after = segment.stripped()
    if segment.codes and isinstance(syntax, Xliff):
        found = memory.exact_segment(protect(core))
        return None if found is None else syntax.render(Segment.join([before, found, after]).unprotected())
    target = None if segment.codes else memory.exact(segment.text, text.context, text.form)
    if target is None:
        return None
    is_a_line = text.context is None and "\n" not in segment.text.strip()
    if is_a_line and ("\n" in target or "\r" in target):
        target = before.text + tidy(target) + after.text
    return syntax.render(Segment.of(target))


def join_text(
    text: Text, split: SplitText, chosen: Sequence[Candidate], length_penalty: float, weights: Mapping[str, float]
) -> Translation:
    """`chosen` has a candidate for each of the text's sentences. `weights` are those of the model's `quality`."""
    sentences = (each.segment for each in chosen)
    segments = (Segment.join([_joined(block, sentences) for block in each]).unprotected() for each in split.segments)
    string = split.message.rendered(segments)
    if string is None:
        return _untranslated(text)
    hypotheses = [each.hypothesis for each in chosen]
    length = max(1, sum(len(each.ids) + 1 for each in hypotheses))
    warnings = tuple(dict.fromkeys(warning for each in chosen for warning in warnings_for(each.faults)))
    translation = replace(Translation.of(string, hypotheses, length, length_penalty), warnings=warnings)
    if chosen:
        found = quality.features(text.string, string, chosen)
        translation = replace(translation, quality=quality.estimate(weights, found), features=found)
    elif weights:  # there was nothing to get wrong
        translation = replace(translation, quality=100.0)
    if similarities := [each.prompt.match.similarity for each in chosen if each.prompt.match]:
        return replace(translation, origin="near", match=min(99, round(100 * min(similarities))))
    parts = (part for blocks in split.segments for block in blocks for part in block.parts)
    if not chosen and any(isinstance(part, ExactMatch) for part in parts):
        return replace(translation, origin="exact", match=100, quality=100.0)
    return translation


def _joined(block: Block, sentences: Iterator[Segment]) -> Segment:
    """Takes a translation for each of the block's sentences."""
    pieces: list[Segment] = []
    for part in block.parts:
        piece = part.segment if isinstance(part, ExactMatch) else part
        piece = next(sentences) if isinstance(piece, Sentence) else piece
        # Even where sentences are joined without a space, two Latin words, or a URL and a word, need one.
        if pieces and not isinstance(part, Segment) and _would_fuse(pieces[-1], piece):
            pieces.append(Segment(" "))
        pieces.append(piece)
    return with_wraps(Segment.join(pieces), block.wraps)


def _would_fuse(left: Segment, right: Segment) -> bool:
    def visible(segment: Segment) -> str:
        return segment.masked(lambda code: " " if code.kind in ("tag", "sign") else code.text)

    meeting = visible(left)[-1:] + visible(right)[:1]
    return meeting.isascii() and len(meeting.replace(" ", "")) == 2
