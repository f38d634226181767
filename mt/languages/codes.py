"""What a language code says, and which codes serve for which. langcodes knows BCP 47 and the CLDR's distances."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from babel.core import get_global
from langcodes import Language
from langcodes.tag_parser import LanguageTagError

UNKNOWN = "und"
_MOST_SUBTAGS = 8  # more than any real code has; each one that is unknown costs a level of recursion

# Spellings that are not BCP 47: Android's pt-rBR and b+sr+Latn, mBART's en_XX, OPUS's pob, and those of old Windows.
_RESPELLINGS = {
    r"-r(?=[a-z]{2}$)": "-",
    r"^b-|-xx$": "",
    r"^pob$": "pt-br",
    r"^zh-chs$": "zh-hans",
    r"^zh-cht$": "zh-hant",
}
# What follows the @ of a gettext locale. Any other is a script's code, or a variant, as in en@shaw and ca@valencia.
_MODIFIERS = {
    "latin": ("Latn", ""), "cyrillic": ("Cyrl", ""), "arabic": ("Arab", ""), "devanagari": ("Deva", ""),
    "hebrew": ("Hebr", ""), "iqtelif": ("Latn", "iqtelif"),
    "ijekavian": ("", "ijekavsk"), "ijekavianlatin": ("Latn", "ijekavsk"), "euro": ("", ""),
}  # fmt: skip
# Published models tell apart some that the CLDR takes for one, and have one variety stand for a language.
NOT_AS_IN_CLDR = {
    "prs": "prs", "fat": "fat", "twi": "tw", "tw": "tw", "pbt": "ps", "quy": "qu", "fuv": "ff", "no": "nb", "nor": "nb",
}  # fmt: skip


class Tag(NamedTuple):
    language: str
    script: str = ""  # as the code states it, or as its region implies it
    region: str = ""
    variant: str = ""


class Direction(NamedTuple):
    source_lang: str
    target_lang: str

    def __str__(self) -> str:
        return f"{self.source_lang}→{self.target_lang}"


@lru_cache(1024)
def stated(code: str) -> Language | None:
    """Any spelling as a BCP 47 tag, with nothing filled in or replaced. None if it has not the form of one."""
    name, _, modifier = code.strip().lower().partition("@")
    name = re.sub(r"[_+]", "-", name.partition(".")[0])  # a POSIX locale may name a charset after a dot
    for pattern, replacement in _RESPELLINGS.items():
        name = re.sub(pattern, replacement, name)
    try:
        tag = Language.get(name, normalize=False)
    except LanguageTagError:  # the end of a code such as pt_PT_ao90 is a project's own
        known, _, own = name.rpartition("-")
        return stated(f"{known}@{modifier or own}") if known and name.count("-") < _MOST_SUBTAGS else None
    if tag.script and not _is_script(tag.script):  # as in de-easy
        modifier = modifier or tag.script.lower()
        tag = tag.update_dict({"script": None})
    script, variant = _MODIFIERS.get(modifier, (modifier.title(), "") if _is_script(modifier) else ("", modifier))
    return tag.update(Language.make(script=script or None, variants=[variant] if variant else None))


def _is_script(name: str) -> bool:
    return len(name) == 4 and Language.make(script=name.title()).is_valid()


@lru_cache(1024)
def parse(code: str) -> Tag:
    """The same for all spellings, such as zh_TW and zho-Hant-TW, or sr@latin and sr-Latn."""
    own = stated(code)
    if own is None or own.language is None:
        return Tag(code.strip().lower())
    if own.language in NOT_AS_IN_CLDR:
        tag = own.update_dict({"language": NOT_AS_IN_CLDR[own.language]})
    else:
        tag = Language.get(str(own.update_dict({"variants": None}))).prefer_macrolanguage()
    language, region = tag.language or UNKNOWN, tag.territory or ""
    script = tag.script or (likely(Tag(language, region=region)).script if region else "")
    variant = "-".join([*(tag.extlangs or ()), *(own.variants or ()), *filter(None, [own.private])])
    return Tag(language, "Kore" if script == "Hang" else script, region, variant)


@lru_cache(1024)
def likely(tag: Tag) -> Tag:
    """With the script that it is mostly written in, and the region where it is mostly spoken, if those are known.

    The table is Babel's. That of langcodes lacks most small languages, and gives sd-IN the script of Pakistan.
    """
    table = get_global("likely_subtags") if tag.language != UNKNOWN else {}
    names = f"{tag.language}_{tag.script}", f"{tag.language}_{tag.region}", tag.language
    usual = Tag(*next((table[name] for name in names if name in table), tag.language).split("_"))
    return tag._replace(script=tag.script or usual.script, region=tag.region or usual.region)


def _agree(one: Tag, other: Tag) -> bool:
    return one.language == other.language and (one.script == other.script or not one.script or not other.script)


def compatible(one: str, other: str) -> bool:
    """Whether both may be names for the same text: zh and zh-TW, or en-US and en-GB, but never zh-TW and zh-CN."""
    return _agree(parse(one), parse(other))


def is_same(one: str, other: str) -> bool:
    """Whether they name one variety, as ja and ja-JP do, but not pt-BR and pt-PT, or sr and sr@latin."""

    def in_full(code: str) -> Tag:
        tag = parse(code)
        # Beside pt-BR, people mean Portugal's by pt. The CLDR means Brazil's.
        return likely(tag._replace(region="PT") if tag.language == "pt" and not tag.region else tag)

    return in_full(one) == in_full(other)


def variety(code: str) -> Tag:
    """The same for de and de_DE. Unlike `is_same`, it keeps apart the zh and zh_CN that one project may have."""
    tag = parse(code)
    if tag.region and tag.script == likely(Tag(tag.language, region=tag.region)).script:
        tag = tag._replace(script="")
    return tag._replace(region="") if tag.region == tag.language.upper() else tag


def refined(code: str, hint: str | None) -> str:
    """The hint if it says all that the code says and more, as pt_BR does for pt. Otherwise the code."""
    own, other = variety(code), parse(hint or code)
    says_more = own != other and all(subtag in ("", others) for subtag, others in zip(own, other, strict=True))
    return hint if hint and says_more else code


def best_matches(wanted: str, offered: Iterable[str]) -> list[str]:
    """The closest of the codes whose text serves for `wanted`. More than one means that the choice is ambiguous.

    A code that names no script has its usual one, so zh does not serve for zh-TW, nor sr for sr@latin.
    """
    return _closest(wanted, [code for code in offered if _agree(likely(parse(wanted)), likely(parse(code)))])


def best_labels(wanted: str, labels: Iterable[str]) -> list[str]:
    """The same among a corpus's labels, which are often vague: there zh may mean either script."""
    fitting = [label for label in labels if compatible(wanted, label)]
    in_its_script = best_matches(wanted, fitting) if parse(wanted).script else []
    return in_its_script or _closest(wanted, fitting)


def best_offers(request: str, offered: Collection[str]) -> list[str]:
    """The same for what a user asks of a model. A request that names no script takes the one that there is."""
    return best_matches(request, offered) or ([] if parse(request).script else best_labels(request, offered))


def _closest(wanted: str, codes: Sequence[str]) -> list[str]:
    ranks = {code: _remoteness(wanted, code) for code in codes}
    return [code for code, rank in ranks.items() if rank == min(ranks.values())]


@lru_cache(4096)
def _remoteness(wanted: str, code: str) -> tuple[int, ...]:
    """Without a region in `wanted`, no region is nearer than another: pt could be pt-BR or pt-PT."""
    tag, own = parse(wanted), parse(code)
    regions = [
        Language.make(tag.language, script=tag.script or None, territory=each.region or None) for each in (tag, own)
    ]
    distance = regions[0].distance(regions[1]) if tag.region else 0
    lacks_the_script = bool(tag.script) and not own.script
    names_another_region = own.region not in ("", tag.region)
    return code != wanted, own != tag, own.variant != tag.variant, distance, names_another_region, lacks_the_script


def unserved(wanted: Sequence[str], offered: Sequence[str]) -> list[str]:
    """The targets of one run that need a tag of their own: none serves, or another target has that one too."""
    match_of = {code: best_matches(code, offered)[:1] for code in wanted}
    matches = list(match_of.values())
    return [
        code
        for code, match in match_of.items()
        if not match or (matches.count(match) > 1 and not is_same(code, *match))
    ]
