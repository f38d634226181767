"""Characters that stand for protected spans while a model reads and writes.

They are Unicode noncharacters, which are set aside for such internal use. Each is one token.
"""

ALONE = "".join(map(chr, range(0xFDD0, 0xFDE0)))  # a placeholder, a URL, a tag without a partner
OPENING = "".join(map(chr, range(0xFDE0, 0xFDE8)))  # OPENING[n] and CLOSING[n] enclose words
CLOSING = "".join(map(chr, range(0xFDE8, 0xFDF0)))
# After a term of the source, its translation stands between these. They are the last pair, which tags hardly ever need.
TERM_START, TERM_END = OPENING[-1], CLOSING[-1]
ALL = ALONE + OPENING + CLOSING
