"""Language codes and names. Any code is accepted; BCP 47 and the Unicode CLDR only add what they know."""

from mt.languages.codes import (
    UNKNOWN,
    Direction,
    best_labels,
    best_matches,
    best_offers,
    compatible,
    is_same,
    parse,
    refined,
    unserved,
    variety,
)
from mt.languages.names import (
    english_name,
    from_label,
    from_path,
    from_suffix,
    is_known,
    listed,
    locale,
    names_only,
    neighbour,
    sentence_separator,
)
from mt.languages.spellings import for_apple, for_argos, for_bcp47, for_flutter, for_gettext, ordinary_codes

__all__ = [
    "UNKNOWN", "Direction", "best_labels", "best_matches", "best_offers", "compatible", "english_name", "for_apple",
    "for_argos", "for_bcp47", "for_flutter", "for_gettext", "from_label", "from_path", "from_suffix", "is_known",
    "is_same", "listed", "locale", "names_only", "neighbour", "ordinary_codes", "parse", "refined",
    "sentence_separator", "unserved", "variety",
]  # fmt: skip
