"""Language codes and names. Any code is accepted; the Unicode CLDR only adds what it knows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from babel import Locale, localedata
from babel.core import get_global

from mt.files import plain_name

UNKNOWN = "und"
_CODE = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?:[-_@]\w+)*", re.IGNORECASE)
# Two letters only, since many words of three, such as "new" and "bin", are codes too.
_CODE_IN_A_NAME = r"([a-z]{2}(?:[-_][A-Z][a-z]{3})?(?:[-_][A-Z]{2})?(?:@\w+)?)$"
_WHOLE_CODE, _CODE_ENDING_A_NAME = re.compile(_CODE_IN_A_NAME), re.compile(rf"(?:^|[-_.]){_CODE_IN_A_NAME}")
_FILE_TYPES = {"txt", "tsv", "csv", "src", "tgt", "trg", "ref", "hyp", "out", "raw", "tok", "tmp", "dat"}
_THREE_LETTER_CODES = {"cmn": "zh", "nob": "nb", "no": "nb"}
# Published models tell apart some that the CLDR takes for one, and have one variety stand for a language.
_NOT_AS_IN_CLDR = {"prs": "prs", "ajp": "ajp", "twi": "tw", "tw": "tw", "pbt": "ps", "quy": "qu", "fuv": "ff"}
_VARIETIES = {"pob": "pt-BR"}  # OPUS's own code
_MOST_LISTED = 12


class Tag(NamedTuple):
    language: str
    script: str = ""
    region: str = ""


class Direction(NamedTuple):
    source_lang: str
    target_lang: str

    def __str__(self) -> str:
        return f"{self.source_lang}→{self.target_lang}"


@lru_cache(1024)
def parse(code: str) -> Tag:
    """Split a code such as zh-TW or deu_Latn, filling in the script that a region implies."""
    match = _CODE.fullmatch(_VARIETIES.get(code, code.strip()))
    if not match:
        return Tag(code.strip().lower())
    language, script, region = match[1].lower(), (match[2] or "").title(), (match[3] or "").upper()
    language = _NOT_AS_IN_CLDR.get(language) or get_global("language_aliases").get(language, language).split("_")[0]
    language = _THREE_LETTER_CODES.get(language, language)
    if region and not script:
        script = _likely(f"{language}_{region}").script or _likely(language).script
    return Tag(language, script, region)


def _likely(code: str) -> Tag:
    """With the script that it is mostly written in, and the region where it is mostly spoken, if those are known."""
    return Tag(*get_global("likely_subtags").get(code, code.partition("_")[0]).split("_"))


def compatible(one: str, other: str) -> bool:
    """Whether text in one serves for the other: en-US for en or en-GB, but never zh-TW for zh-CN."""
    a, b = parse(one), parse(other)
    return a.language == b.language and (a.script == b.script or not a.script or not b.script)


def variety(code: str) -> tuple[str, ...]:
    """The same for two spellings of one variety, such as de and de_DE, but not for pt and pt_BR or sr and sr@latin."""
    language, script, region = parse(code)
    region = "" if region == language.upper() else region
    return language, region or ("" if parse(code).region else script), code.partition("@")[2].lower()


def best_matches(wanted: str, offered: Iterable[str]) -> list[str]:
    """The compatible codes that are closest to `wanted`. More than one means that the choice is ambiguous."""
    tag = parse(wanted)

    def closeness(code: str) -> tuple[bool, ...]:
        own = parse(code)
        same_script = bool(tag.script) and (own.script or _likely(own.language).script) == tag.script
        fits_region = bool(tag.region) and own.region in ("", tag.region)
        return code == wanted, own == tag, same_script, fits_region, same_script and bool(own.script)

    ranks = {code: closeness(code) for code in offered if compatible(wanted, code)}
    return [code for code, rank in ranks.items() if rank == max(ranks.values())]


def ordinary_codes(codes: Sequence[str]) -> list[str]:
    """en for eng_Latn or en_XX, zh-Hant for zho_Hant, pt-BR for pob. Codes that would become equal stay apart.

    A language that has other scripts keeps its own, as in sr-Cyrl, unless another code offers one of those.
    """
    counts = Counter(parse(code).language for code in codes)

    def shortest(code: str) -> str:
        language, script, region = parse(code.removesuffix("_XX"))
        if region:
            return f"{language}-{region}"
        is_usual = script in ("", "Hang", _likely(language).script or script)
        could_mislead = counts[language] == 1 and localedata.exists(f"{language}_{script}")
        return language if is_usual and not could_mislead else f"{language}-{script}"

    short = list(map(shortest, codes))
    return [own if short.count(own) == 1 else code.replace("_", "-") for code, own in zip(codes, short, strict=True)]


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
    speakers = get_global("territory_languages").get(parse(code).region or _likely(language).region, {})
    spoken = sorted(speakers, key=lambda each: -speakers[each]["population_percent"])
    return next((match for each in (language, *spoken) for match in best_matches(each, offered)), None)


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
    folder = re.sub(r"^values-|\.lproj$", "", folders[-1]).replace("-r", "-") if folders else ""
    matches = _CODE_ENDING_A_NAME.search(plain_name(path).stem), _WHOLE_CODE.match(folder)
    return next((match[1] for match in matches if match and is_known(match[1])), None)


def names_only(path: Path, code: str, other: str) -> bool:
    """Whether the file's suffix is the language `code`, and cannot be the language `other`."""
    suffix = from_suffix(path)
    return suffix is not None and compatible(suffix, code) and not compatible(suffix, other)


def from_label(label: str, expected: Iterable[str] = ()) -> str | None:
    """The language that a column heading names: "de", "German", "Deutsch", "Chinese (Traditional)", "text_de"."""
    label = " ".join(label.casefold().split())
    if len(label) > 40:
        return None
    names = dict(_english_names())
    for code in expected:
        names |= dict.fromkeys(_own_names(parse(code).language), parse(code).language)
        names[code.casefold()] = code
    bracketed = re.findall(r"[(\[]([\w-]+)[)\]]$", label)
    bare = re.sub(r"^(source|target|src|tgt|text|sentence)[ _:-]+|[ _-](text|sentence|translation)$|:$", "", label)
    unbracketed = re.sub(r"\s*[(\[].*", "", bare)
    for candidate in (bare, *(code for code in bracketed if "-" in code), unbracketed, *bracketed):
        if candidate in names:
            return names[candidate]
        match = _CODE.fullmatch(candidate)
        known = match and (parse(candidate).language in names.values())
        if match and known and match.end(match.lastindex or 0) == len(candidate):
            return candidate
    return None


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
    tag = parse(code)
    names = (f"{tag.language}_{tag.region}", f"{tag.language}_{tag.script}", tag.language) if is_known(code) else ()
    return next((Locale.parse(name) for name in names if localedata.exists(name)), None)


def english_name(code: str) -> str:
    return str(Locale("en").languages.get(parse(code).language, code))


def sentence_separator(code: str) -> str:
    """What stands between two sentences of one paragraph."""
    return "" if parse(code).language in {"zh", "ja", "yue", "lzh"} else " "


def is_known(code: str) -> bool:
    return code != UNKNOWN and parse(code).language in Locale("en").languages
