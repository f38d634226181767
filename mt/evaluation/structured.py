"""Files whose texts are scored and not their syntax: catalogues, memories, tables and documents."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mt import languages
from mt.corpus.keyed_texts import read_keyed_texts
from mt.corpus.pairs import Corpus
from mt.corpus.readers import CORPUS_SUFFIXES, read_pairs
from mt.errors import UserError
from mt.files import plain_name
from mt.formats import tables
from mt.formats.columns import find_header
from mt.formats.suffixes import FORMATS, by_suffix
from mt.text.normalization import tidy

_NOT_ENTRIES = ("obsolete", "unreadable", "outside_table")


class Entry(NamedTuple):
    text: str
    source: str | None = None  # in a file of two languages
    is_approved: bool = True


class _PairKey(NamedTuple):
    source: str
    form: int | None
    context: str
    repetition: int


class Structured(NamedTuple):
    name: str
    entries: dict[Hashable, Entry]
    target_lang: str | None

    def lookup(self, keys: Sequence[Hashable]) -> list[Entry | None]:
        """Formats differ in what they call a context, so a source that has only one entry is found without it."""
        pair_keys = [key for key in self.entries if isinstance(key, _PairKey)]
        repeats = Counter(key[:2] for key in pair_keys)
        unique = {key[:2]: self.entries[key] for key in pair_keys if repeats[key[:2]] == 1}
        return [self.entries.get(key) or (unique.get(key[:2]) if isinstance(key, _PairKey) else None) for key in keys]


def read_structured(path: Path, encoding: str, target_lang: str | None) -> Structured | None:
    """None for a file of plain lines."""
    suffix, name = plain_name(path).suffix.lower(), by_suffix(path)
    corpus = Corpus((path,), target_lang=target_lang, encoding=encoding, all_plural_forms=True)
    if suffix in (".tsv", ".csv") and not _is_a_table(corpus):
        return None
    if suffix in (*CORPUS_SUFFIXES, ".pot"):
        return _bilingual(corpus)
    if name is None:
        return None
    if FORMATS[name].document.bilingual:
        raise UserError(f"{path}: {suffix} files are not scored.", "Export it as XLIFF.")
    entries = {key: Entry(tidy(each.text)) for key, each in read_keyed_texts(path, encoding).items()}
    return Structured(str(path), entries, languages.from_path(path))


def _is_a_table(corpus: Corpus) -> bool:
    """A file of plain lines may be named .tsv or .csv too. A table has a header, or else a tab in every line."""
    (path,) = corpus.files
    if not path.is_file():
        return False
    rows = [row for row in islice(tables.read_tsv(path, corpus.encoding), tables.HEAD_LINES) if any(row.cells)]
    if rows and all(len(row.cells) > 1 for row in rows):
        return True
    headings = tables.csv_rows(iter(["\t".join(row.cells).replace('"', "") for row in rows[:10]]), path)
    return find_header(headings, corpus.wanted, str(path)) is not None


def _bilingual(corpus: Corpus) -> Structured:
    entries: dict[Hashable, Entry] = {}
    seen: Counter[tuple[str, int | None, str]] = Counter()
    target_lang = None
    for pair in read_pairs(corpus):
        if pair.skip in _NOT_ENTRIES or not tidy(pair.source):
            continue
        place = tidy(pair.source), pair.form, pair.context or ""
        seen[place] += 1
        text = tidy(pair.target) if pair.skip in ("", "fuzzy") else ""
        entries[_PairKey(*place, seen[place])] = Entry(text, place[0], is_approved=not pair.skip)
        target_lang = target_lang or (None if pair.target_lang == languages.UNKNOWN else pair.target_lang)
    return Structured(str(corpus.files[0]), entries, target_lang)
