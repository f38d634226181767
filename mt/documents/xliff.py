"""Translating the segments of an XLIFF file that have no target yet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from mt.documents.job import Job
from mt.formats import xliff, xml
from mt.formats.xliff import Segment
from mt.formats.xliff_writing import Tagged, copy_translation, empty_target, mark_for_review, needs_translation
from mt.languages import UNKNOWN


def translate_xliff(job: Job) -> str:
    tree, segments = _read(job, job.path)
    earlier_tree, earlier = _read(job, job.earlier) if job.earlier else (tree, [])
    known = {
        _key(segment): segment for segment in earlier if segment.target is not None and not needs_translation(segment)
    }
    new = []
    for segment in filter(needs_translation, segments):
        if _key(segment) in known:
            copy_translation(known[_key(segment)], segment)
        else:
            new.append((segment, Tagged(segment.source)))
    if job.earlier:
        job.displaced = len(_human_work(earlier_tree) - _human_work(tree))
    done = job.translate(source.text for _, source in new)
    for segment, source in new:
        source.build(empty_target(segment), done[source.text])
        mark_for_review(segment)
    for element, key in _language_holders(tree.getroot()):
        if not element.get(key) and job.target_lang != UNKNOWN:
            element.set(key, job.target_lang)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + str(etree.tostring(tree, encoding="unicode")) + "\n"


def _read(job: Job, path: Path) -> tuple[Any, list[Segment]]:
    tree = xml.parse(path)
    xml.require_root(path, tree.getroot(), "xliff")
    segments = _segments(tree)
    for declared in dict.fromkeys(segment.languages for segment in segments):
        job.check_languages(*declared, path)
    return tree, segments


def _segments(tree: Any) -> list[Segment]:
    units = tree.iter(*(f"{{*}}{name}" for name in xliff.UNITS))
    return [segment for unit in units for segment in xliff.segments(unit)]


def _human_work(tree: Any) -> set[Any]:
    """Translations, notes and comments."""
    notes = {each.text for each in tree.iter("{*}note", "{*}Comment", "{*}comment", etree.Comment)}
    done = (each for each in _segments(tree) if not needs_translation(each))
    return notes | {(_key(each), text) for each in done if (text := xml.plain_text(each.target))}


def _key(segment: Segment) -> tuple[Any, ...]:
    files = [(each.get("id"), each.get("original")) for each in segment.unit.iterancestors("{*}file")]
    place = segment.source.get("mid") or segment.source.getparent().get("id")
    return *files, segment.unit.get("id"), place, Tagged(segment.source).text


def _language_holders(root: Any) -> Iterator[tuple[Any, str]]:
    if root.get("srcLang"):
        yield root, "trgLang"
    else:
        yield from ((file, "target-language") for file in root.iterfind("{*}file"))
