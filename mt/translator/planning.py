"""How each text is translated: from the memory as a whole, or else segment by segment and sentence by sentence."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mt.config.sections import DecodingConfig
from mt.languages import Direction
from mt.markup.layout import with_wraps
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.markup.syntaxes import icu
from mt.markup.syntaxes.xliff import Xliff
from mt.memory.memory import Memory
from mt.text.normalization import tidy
from mt.translator.candidates import Candidate, Job
from mt.translator.messages import Message, Text
from mt.translator.repair import Guard
from mt.translator.splitting import Block, Recalled, Sentence, Splitter


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the log-probability over the length to the power of the length penalty
    confidence: float  # the geometric mean of the tokens' probabilities
    warnings: tuple[str, ...]
    origin: Literal["model", "near", "exact"] = "model"  # the last two are matches from a memory
    match: int | None = None  # how similar the match is, in percent; of several, the weakest


class Plan(NamedTuple):
    text: Text
    message: Message | None = None  # None if it cannot be taken apart, or need not be
    segments: Sequence[list[Block]] = ()  # for each of the message's segments
    jobs: Sequence[Job] = ()  # for each sentence in them
    remembered: str | None = None


@dataclass(frozen=True)
class Planner:
    splitter: Splitter
    memory: Memory
    decoding: DecodingConfig
    direction: Direction

    def plan(self, text: Text, number: int) -> Plan:
        """The text's `number` seeds its samples."""
        if self.memory and (remembered := self._remembered(text)) is not None:
            return Plan(text, remembered=remembered)
        try:
            message = Message(text.string, text.syntax, self.direction)
        except icu.TooDeep:
            return Plan(text)
        segments: list[list[Block]] = []
        jobs: list[Job] = []
        for segment, syntax in message.segments():
            protected = self.splitter.protected(segment)
            segments.append(self.splitter.split(protected))
            guard = Guard.of(protected, syntax)
            for part in (part for block in segments[-1] for part in block.parts if isinstance(part, Sentence)):
                jobs.append(Job(part, guard, zlib.crc32(f"{self.decoding.seed} {number} {len(jobs)}".encode())))
        return Plan(text, message, segments, jobs)

    def _remembered(self, text: Text) -> str | None:
        """An approved translation of the whole, with its own access key and white space."""
        syntax = text.syntax.literal()
        segment = syntax.parse(text.string)
        if segment.codes and isinstance(syntax, Xliff):
            before, core, after = segment.stripped()
            found = self.memory.exact_segment(protect(core))
            return None if found is None else syntax.render(Segment.join([before, found, after]).unprotected())
        target = None if segment.codes else self.memory.exact(segment.text, text.context, text.form)
        if target is None:
            return None
        if text.context is None and "\n" not in segment.text.strip():  # a line must stay one line
            before, _, after = segment.stripped()
            target = target if "\n" not in target and "\r" not in target else before.text + tidy(target) + after.text
        return syntax.render(Segment.of(target))

    def assemble(self, plan: Plan, candidates: Sequence[list[Candidate]]) -> list[Translation]:
        """A translation from each sentence's best candidate, one from each's second or last, and so on."""
        ranks = range(max(map(len, candidates), default=1))
        return [self._translation(plan, [each[min(rank, len(each) - 1)] for each in candidates]) for rank in ranks]

    def _translation(self, plan: Plan, chosen: Sequence[Candidate]) -> Translation:
        if plan.remembered is not None:
            return Translation(plan.remembered, 0.0, 1.0, (), "exact", 100)
        sentences = (each.segment for each in chosen)
        segments = (
            Segment.join([_joined(block, sentences) for block in blocks]).unprotected() for blocks in plan.segments
        )
        text = plan.message.rendered(segments) if plan.message else None
        if text is None:
            return Translation(plan.text.string, 0.0, 1.0, ("untranslated",))
        total, length = (
            sum(each.hypothesis.log_probability for each in chosen),
            max(1, sum(each.length for each in chosen)),
        )
        score, confidence = total / length**self.decoding.length_penalty, math.exp(total / length)
        warnings = tuple(dict.fromkeys(warning for each in chosen for warning in each.warnings))
        if similarities := [each.prompt.match.similarity for each in chosen if each.prompt.match]:
            return Translation(text, score, confidence, warnings, "near", min(99, round(100 * min(similarities))))
        parts = (part for blocks in plan.segments for block in blocks for part in block.parts)
        if not chosen and any(isinstance(part, Recalled) for part in parts):
            return Translation(text, score, confidence, warnings, "exact", 100)
        return Translation(text, score, confidence, warnings)


def _joined(block: Block, sentences: Iterator[Segment]) -> Segment:
    """Takes a translation for each of the block's sentences."""
    pieces: list[Segment] = []
    for part in block.parts:
        piece = next(sentences) if isinstance(part, Sentence) else part.segment if isinstance(part, Recalled) else part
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
