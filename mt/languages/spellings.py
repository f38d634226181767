"""A language's code as each kind of file spells it."""

import re
from collections import Counter
from collections.abc import Sequence

from babel import localedata
from langcodes import Language

from mt.languages.codes import NOT_AS_IN_CLDR, Tag, likely, parse, stated

_MODIFIER_OF_SCRIPT = {"Latn": "latin", "Cyrl": "cyrillic", "Arab": "arabic", "Deva": "devanagari"}


def _subtags(code: str) -> Tag:
    """Those that the code states, so that no stays no. Only a code of three letters, such as deu, may get another."""
    tag = stated(code)
    if tag is None or not tag.language:
        return Tag(code)
    if len(tag.language) > 2 or tag.extlangs:
        if NOT_AS_IN_CLDR.get(tag.language) != tag.language:  # prs would become fa-AF, which does not serve for it
            tag = Language.get(str(tag.update_dict({"variants": None})))
        is_usual = parse(code).script == likely(Tag(parse(code).language)).script
        tag = tag.update_dict({"script": None}) if is_usual else tag
    return Tag(tag.language or code, tag.script or "", tag.territory or "", parse(code).variant)


def for_bcp47(code: str) -> str:
    """pt-BR, sr-Latn and ca-valencia, as in XLIFF and HTML."""
    language, script, region, variant = _subtags(code)
    is_well_formed = not variant or re.fullmatch(r"x-.*|(-?(\w{5,8}|\d\w{3}))+", variant)
    return "-".join(filter(None, (language, script, region, variant if is_well_formed else f"x-{variant[:8]}")))


def for_flutter(code: str) -> str:
    """pt_BR and sr_Latn, as in an ARB file."""
    return "_".join(filter(None, _subtags(code)[:3]))


def for_argos(code: str) -> str:
    """Argos Translate and LibreTranslate know a language without its region, and have two codes of their own."""
    language, script, *_ = likely(parse(code))
    if language == "zh" and script == "Hant":
        return "zt"
    return "pb" if (language, parse(code).region) == ("pt", "BR") else language


def for_apple(code: str) -> str:
    """As in BCP 47, but Chinese goes by its script, except in Hong Kong."""
    tag = likely(parse(code))
    return f"zh-{tag.script}" if tag.language == "zh" and tag.region != "HK" else for_bcp47(code)


def for_gettext(code: str) -> str:
    """pt_BR, sr@latin and ca@valencia. Chinese goes by its region."""
    language, script, region, variant = _subtags(code)
    if language == "zh" and parse(code).script:
        region = likely(parse(code)).region
    if "@" in code:
        modifier = code.partition("@")[2]
    elif script and script != likely(Tag(parse(code).language, region=region)).script:
        modifier = _MODIFIER_OF_SCRIPT.get(script, script.lower())
    else:
        modifier = variant
    return language + (f"_{region}" if region else "") + (f"@{modifier}" if modifier else "")


def ordinary_codes(codes: Sequence[str]) -> list[str]:
    """en for eng_Latn or en_XX, zh-Hant for zho_Hant, pt-BR for pob. Codes that would become equal stay apart.

    A language that has other scripts keeps its own, as in sr-Cyrl, unless another code offers one of those.
    """
    counts = Counter(parse(code).language for code in codes)

    def shortest(code: str) -> str:
        language, script, region, _ = parse(code)
        if region:
            return f"{language}-{region}"
        is_usual = script in ("", likely(Tag(language)).script or script)
        could_mislead = counts[language] == 1 and localedata.exists(f"{language}_{script}")
        return language if is_usual and not could_mislead else f"{language}-{script}"

    short = list(map(shortest, codes))
    return [own if short.count(own) == 1 else code.replace("_", "-") for code, own in zip(codes, short, strict=True)]
