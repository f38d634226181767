"""Languages in the names of files and columns, and in messages. Babel has the CLDR's names and conventions."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path

from babel import Locale, localedata
from babel.core import get_global

from mt.files import plain_name
from mt.languages.codes import UNKNOWN, Tag, best_offers, compatible, likely, parse, refined

_CODE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?:[-_@]\w+)*", re.IGNORECASE)
# Two letters only, since many words of three, such as "new" and "bin", are codes too.
_CODE_IN_A_NAME = r"([a-z]{2}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|419))?(?:@\w+)?)$"
_WHOLE_CODE, _CODE_ENDING_A_NAME = re.compile(_CODE_IN_A_NAME), re.compile(rf"(?:^|[-_.]){_CODE_IN_A_NAME}")
_FILE_TYPES = {
    "txt", "tsv", "csv", "src", "tgt", "trg", "ref", "hyp", "out", "raw", "tok", "tmp", "dat", "srt", "vtt", "md",
    "mdx", "htm", "html", "docx",
}  # fmt: skip
_LONGEST_LABEL = 40  # characters; a longer cell is a text, and no heading
_MOST_LISTED = 12  # as many codes as fit on one line of a message


def listed(offered: Sequence[str], wanted: str | None) -> str:
    """A model's languages for a message: all of a few, or of many those that are most like the one that is wanted."""
    if len(offered) <= _MOST_LISTED:
        return ", ".join(offered)
    if not wanted:
        return f"{len(offered)} languages, such as {', '.join(offered[:5])}"
    spellings = {spelling: code for code in offered for spelling in (code.lower(), english_name(code).lower())}
    nearest = [code for code in offered if parse(code).language == parse(wanted).language]
    for asked in (wanted.lower(), english_name(wanted).lower()):
        nearest += [spellings[each] for each in get_close_matches(asked, spellings, n=2, cutoff=0.4)]
    names = ", ".join(f"{code} ({english_name(code)})" for code in dict.fromkeys(nearest or offered[:5]))
    return f"{len(offered)} languages. The nearest to {wanted} are {names}"


def neighbour(code: str, offered: Sequence[str]) -> str | None:
    """Of the offered languages the same one in another script, or else the one most spoken where this one is."""
    language = parse(code).language
    speakers = get_global("territory_languages").get(likely(parse(code)).region, {})
    spoken = sorted(speakers, key=lambda each: -speakers[each]["population_percent"])
    return next((match for each in (language, *spoken) for match in best_offers(each, offered)), None)


def from_suffix(path: Path) -> str | None:
    """The language in a name such as train.de, train.zh-TW.gz or news.deu.txt."""
    for suffix in reversed(plain_name(path).suffixes[-2:]):
        code = suffix[1:]
        if code.lower() not in _FILE_TYPES:
            return code if _CODE.fullmatch(code) else None
    return None


def from_path(path: Path) -> str | None:
    """The language in a name such as de.json, app_pt_BR.arb, values-zh-rTW/strings.xml or de/LC_MESSAGES/app.mo."""
    folders = [name for name in path.parent.parts if name != "LC_MESSAGES"]
    folder = re.sub(r"^values-(b\+)?|\.lproj$", "", folders[-1] if folders else "")
    folder = re.sub(r"-r|\+", "-", folder)  # Android has pt-rBR and b+sr+Latn
    matches = _CODE_ENDING_A_NAME.search(plain_name(path).stem), _WHOLE_CODE.match(folder)
    return next((match[1] for match in matches if match and is_known(match[1])), None)


def names_only(path: Path, code: str, other: str) -> bool:
    """Whether the file's suffix is the language `code`, and cannot be the language `other`."""
    suffix = from_suffix(path)
    return suffix is not None and compatible(suffix, code) and not compatible(suffix, other)


def from_label(label: str, expected: Iterable[str] = ()) -> str | None:
    """The language that a column heading names: "de", "German", "Deutsch", "Chinese (Traditional)", "text_de"."""
    label = " ".join(label.casefold().split())
    if len(label) > _LONGEST_LABEL:
        return None
    names = dict(_english_names())
    for code in expected:
        names |= dict.fromkeys(_own_names(parse(code).language), parse(code).language)
        names[code.casefold()] = code
    bracketed = re.findall(r"[(\[]([\w-]+)[)\]]$", label)
    bare = re.sub(r"^(source|target|src|tgt|text|sentence)[ _:-]+|[ _-](text|sentence|translation)$|:$", "", label)
    unbracketed = re.sub(r"\s*[(\[].*", "", bare)
    remark = bare.removeprefix(unbracketed)
    for candidate in (bare, *(code for code in bracketed if "-" in code), unbracketed, *bracketed):
        if candidate in names:
            return _qualified(names[candidate], remark if candidate == unbracketed else "")
        match = _CODE.fullmatch(candidate)
        known = match and (parse(candidate).language in names.values())
        if match and known and match.end(match.lastindex or 0) == len(candidate):
            return _qualified(candidate, remark if candidate == unbracketed else "")
    return None


def _qualified(code: str, remark: str) -> str:
    """With the script and the region that a remark such as "(latin, serbia)" names."""
    words = {word.strip() for word in re.split(r"[()\[\],]", remark)}
    language = parse(code).language
    subtags = [subtag for name, subtag in _subtag_names(language).items() if name in words] if remark else []
    return refined(code, "-".join([language, *dict.fromkeys(subtags)]))


@cache
def _subtag_names(language: str) -> dict[str, str]:
    """Scripts and then regions, in English and in the language. A code counts only where the language is at home."""
    locales = [Locale(code) for code in ("en", language) if localedata.exists(code)]
    scripts = {name: code for each in locales for code, name in each.scripts.items()}
    regions = {name: code for each in locales for code, name in each.territories.items()}
    if likely(Tag(language)).script not in ("Hans", "Hant"):  # those two are called Simplified and Traditional
        scripts = {name: code for name, code in scripts.items() if code not in ("Hans", "Hant")}
    scripts |= {code: code for code in scripts.values()}
    regions |= {code: code for code in regions.values() if localedata.exists(f"{language}_{code}")}
    regions |= {"UK": "GB", "Hong Kong": "HK"} if language != "uk" else {}
    return {name.casefold(): code for name, code in (scripts | regions).items()}


@cache
def _english_names() -> dict[str, str]:
    names = {name.casefold(): code for code, name in Locale("en").languages.items()}
    for code, kind, places in (
        ("zh-Hant", "traditional", ("taiwan", "tw")),
        ("zh-Hans", "simplified", ("china", "cn")),
    ):
        names |= {f"chinese ({word})": code for word in (kind, *places)}
        names |= {f"chinese {kind}": code, f"chinese, {kind}": code}
    return names | {"繁體中文": "zh-Hant", "简体中文": "zh-Hans", "mandarin": "zh"}


def _own_names(language: str) -> list[str]:
    """What a language is called by its speakers, and in a few languages that spreadsheets are often made in."""
    speakers = [code for code in (language, "de", "es", "fr", "pt") if localedata.exists(code)]
    return [name.casefold() for code in speakers if (name := Locale(code).languages.get(language))]


@lru_cache(1024)
def locale(code: str) -> Locale | None:
    """What the CLDR knows about the language, if anything."""
    language, script, region, _ = parse(code)
    names = f"{language}_{script}_{region}", f"{language}_{region}", f"{language}_{script}", language
    return next((Locale.parse(name) for name in names if is_known(code) and localedata.exists(name)), None)


def english_name(code: str) -> str:
    return str(Locale("en").languages.get(parse(code).language, code))


def sentence_separator(code: str) -> str:
    """What stands between two sentences of one paragraph."""
    return "" if parse(code).language in {"zh", "ja", "yue", "lzh"} else " "


def is_known(code: str) -> bool:
    return code != UNKNOWN and parse(code).language in Locale("en").languages
