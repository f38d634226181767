"""Translating the new messages of a JSON catalogue."""

import logging

from mt.documents.job import Job
from mt.formats import icu
from mt.formats.json_catalogue import LOCALE_KEY, JsonCatalogue, Key, read_json_catalogue
from mt.text.faults import loses_spans

log = logging.getLogger(__name__)


def translate_json(job: Job) -> str:
    catalogue = read_json_catalogue(job.path, job.encoding)
    earlier = read_json_catalogue(job.earlier, "utf-8") if job.earlier else JsonCatalogue("", [])
    job.check_languages(catalogue.language, earlier.language)
    sources = catalogue.messages
    old = {key: text for key, text in earlier.messages.items() if text}
    # In a list that has grown or shrunk, a place no longer tells which message a translation belongs to.
    resized = {path for path, _ in _list_lengths(catalogue).items() ^ _list_lengths(earlier).items()}
    kept = {key: text for key, text in old.items() if key in sources and resized.isdisjoint(_lists_around(key))}
    job.displaced = len(old) - len(kept)
    for key, text in kept.items():
        if not icu.parse(sources[key]) and loses_spans(sources[key], text):
            log.warning(f"{job.earlier}: {'.'.join(map(str, key))} lacks a placeholder of its source. Mend it.")
            job.warnings["stale"] += 1
    new = {key: text for key, text in sources.items() if key not in kept}
    done = job.translate(new.values())
    return catalogue.rewritten(kept | {key: done[text] for key, text in new.items()} | {LOCALE_KEY: job.target_lang})


def _lists_around(key: Key) -> dict[Key, int]:
    """Each list that holds this key, and the key's place in it."""
    return {key[:depth]: part for depth, part in enumerate(key) if isinstance(part, int)}


def _list_lengths(catalogue: JsonCatalogue) -> dict[Key, int]:
    return {path: place + 1 for key in catalogue.messages for path, place in _lists_around(key).items()}
