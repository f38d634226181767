"""BLEU as papers on Multi30k give it: python -m scripts.benchmarks.as_published HYPOTHESES REFERENCE

The German hypotheses are lower-cased, punctuation-normalised and Moses-tokenised. The reference is already so, as
the corpus's `test_2016_flickr.lc.norm.tok.de` is.
"""

import sys
from pathlib import Path

from sacrebleu import BLEU
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from mt.files import read_lines


def tokenised(lines):
    normaliser, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")
    return [tokenizer.tokenize(normaliser.normalize(line.lower()), return_str=True) for line in lines]


if __name__ == "__main__":
    hypotheses, references = (list(read_lines(Path(name))) for name in sys.argv[1:])
    print(BLEU(tokenize="none", force=True).corpus_score(tokenised(hypotheses), [references]))
