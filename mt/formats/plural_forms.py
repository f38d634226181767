"""gettext's Plural-Forms header, and a rule for a catalogue that has none.

The rules are those that translators' own catalogues have. They are written out here, since Babel's differ by version.
"""

import gettext
import re
from contextlib import suppress
from functools import lru_cache

from mt import languages
from mt.markup.plurals import NUMBERS

_HEADER = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_ENDS_IN_1 = "n%10==1 && n%100!=11"
_ENDS_IN_2_TO_4 = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20)"
_RULES = {
    (1, "0"): "bm bo dz id ig ii ja jv km ko lo ms my sah sg su th to vi wo yo yue zh",
    (2, "n > 1"): "ak am as bn br fa fil fr gu hi hy kab kn ln mg mi nso oc pa pt_BR si ti tl wa zu",
    (2, "n%10!=1 || n%100==11"): "is mk",
    (3, f"{_ENDS_IN_1} ? 0 : {_ENDS_IN_2_TO_4} ? 1 : 2"): "be bs hr ru sr uk",
    (3, f"n==1 ? 0 : {_ENDS_IN_2_TO_4} ? 1 : 2"): "csb pl szl",
    (3, "n==1 ? 0 : n>=2 && n<=4 ? 1 : 2"): "cs sk",
    (3, f"{_ENDS_IN_1} ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2"): "lt",
    (3, f"{_ENDS_IN_1} ? 0 : n!=0 ? 1 : 2"): "ltg lv",
    (3, "n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2"): "ro",
    (3, "n==1 ? 0 : n==2 ? 1 : 2"): "iu sat se sma smj smn sms",
    (4, "n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3"): "dsb hsb sl",
    (4, "n==1 || n==11 ? 0 : n==2 || n==12 ? 1 : n>2 && n<20 ? 2 : 3"): "gd",
    (4, "n==1 ? 0 : n==0 || (n%100>1 && n%100<11) ? 1 : n%100>10 && n%100<20 ? 2 : 3"): "mt",
    (5, "n==1 ? 0 : n==2 ? 1 : n>=3 && n<=6 ? 2 : n>=7 && n<=10 ? 3 : 4"): "ga",
    (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n==3 ? 3 : n==6 ? 4 : 5"): "cy",
    (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5"): "ar",
}
_RULE_OF = {code: rule for rule, codes in _RULES.items() for code in codes.split()}


@lru_cache
def plural_rule(declared: str, code: str) -> tuple[str, list[list[int]]]:
    """The declared rule if it is sound, or else the language's, and the small numbers that take each form."""
    with suppress(ValueError, ZeroDivisionError):
        if match := _HEADER.search(declared):
            form_of = gettext.c2py(match[2])
            return declared, [[n for n in NUMBERS if form_of(n) == form] for form in range(int(match[1]))]
    language, _, region, _ = languages.parse(code)
    count, rule = _RULE_OF.get(f"{language}_{region}") or _RULE_OF.get(language, (2, "n != 1"))
    return plural_rule(f"nplurals={count}; plural=({rule});", code)
