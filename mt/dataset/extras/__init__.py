"""Extra examples, which teach what a corpus lacks. A new kind is one module, and one entry here."""

from mt.dataset.extras import dictionary, markup, near_matches, noise, phrases, terms

# The order decides a run's random draws, so a new kind goes last.
EXTRA_KINDS = (
    markup.MARKUP,
    terms.TERMS,
    noise.NOISE,
    near_matches.NEAR_MATCHES,
    dictionary.DICTIONARY,
    phrases.PHRASES,
)
