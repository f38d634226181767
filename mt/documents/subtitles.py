"""Translating subtitles. A sentence that runs over several cues is translated whole, then dealt out again."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import regex

from mt.documents.job import Job
from mt.formats.subtitles import compose, read_cues
from mt.text.spans import find_spans

_ENDS_A_SENTENCE = regex.compile(r"[\p{Sentence_Terminal}…♪)\]][\"'’”»」]*$")
_BREAK = regex.compile(r"(?<= )|(?<=[\p{Han}\p{Hiragana}，、。])(?=[\p{Han}\p{Katakana}])")
_MOST_CUES = 4
_LONGEST_PAUSE_SECONDS = 2


def translate_subtitles(job: Job) -> str:
    cues = read_cues(job.path, job.encoding)
    known = {(cue.start, cue.end): cue.content for cue in read_cues(job.earlier, "utf-8")} if job.earlier else {}
    job.displaced = len(known.keys() - {(cue.start, cue.end) for cue in cues})
    contents = [known.get((cue.start, cue.end), "") for cue in cues]
    groups = _sentences(cues, [index for index, content in enumerate(contents) if not content])
    sources = [_source([cues[index].content for index in group]) for group in groups]
    done = job.translate(sources)
    too_short = []
    for group, source in zip(groups, sources, strict=True):
        parts = _deal(done[source], [len(cues[index].content) for index in group])
        too_short += group if len(parts) < len(group) else []
        for index, part in zip(group, parts, strict=False):
            contents[index] = _wrapped(part, cues[index].content)
    done = job.translate(_source([cues[index].content]) for index in too_short)
    for index in too_short:
        contents[index] = _wrapped(done[_source([cues[index].content])], cues[index].content)
    return compose(cues, contents)


def _is_dialogue(content: str) -> bool:
    return bool(regex.search(r"^(<[^>]*>)*[-–—]", content, regex.MULTILINE))


def _sentences(cues: Sequence[Any], indexes: Sequence[int]) -> list[list[int]]:
    """Groups of neighbouring cues. One with two speakers or with markup stays alone."""
    groups: list[list[int]] = []
    for index in indexes:
        cue, before = cues[index], cues[index - 1]
        continues = (
            groups
            and groups[-1][-1] == index - 1
            and len(groups[-1]) < _MOST_CUES
            and (cue.start - before.end).total_seconds() < _LONGEST_PAUSE_SECONDS
            and not _ENDS_A_SENTENCE.search(before.content.strip())
            and all(
                text.strip() and not _is_dialogue(text) and not regex.search("[<{]", text)
                for text in (before.content, cue.content)
            )
        )
        groups[-1:] = [[*groups[-1], index]] if continues else [*groups[-1:], [index]]
    return groups


def _source(contents: Sequence[str]) -> str:
    """Line breaks are layout, except between speakers, whose dashes a tab keeps out of the translation."""
    if _is_dialogue(contents[0]):
        return regex.sub(r"^([-–—] ?)", "\\1\t", contents[0].strip(), flags=regex.MULTILINE)
    return " ".join(" ".join(contents).split())


def _deal(text: str, shares: Sequence[int]) -> list[str]:
    """Cut between words, in proportion to the shares. With too few words there are fewer parts."""
    spans = find_spans(text)
    places = [
        match.start()
        for match in _BREAK.finditer(text)
        if not any(span.start < match.start() < span.end for span in spans)
    ]
    cuts = []
    for left, share in zip(range(len(shares) - 2, -1, -1), accumulate(shares), strict=False):
        if places:
            cuts.append(
                min(
                    places[: max(1, len(places) - left)], key=lambda place: abs(place - len(text) * share / sum(shares))
                )
            )
            places = [place for place in places if place > cuts[-1]]
    return [text[start:end].strip() for start, end in pairwise([0, *cuts, len(text)])]


def _wrapped(translation: str, original: str) -> str:
    if _is_dialogue(original):
        return translation.replace("\t", "")
    return "\n".join(_deal(translation, [1] * len(original.strip().split("\n"))))
