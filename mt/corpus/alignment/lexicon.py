"""What the words of some sources and targets say about whether they translate each other."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from mt.corpus.alignment.ibm1 import linked_stems
from mt.corpus.alignment.lattice import LARGEST, Floats
from mt.corpus.alignment.stems import Stems

TextPairs = Sequence[tuple[str, str]]

_MOST_CELLS = 8e6  # source stems times target stems of the pairs that are learned from, which takes about a second
_SAME_SPELLING = 1.0  # how many uses the belief is worth that a name or a number is spelled alike on both sides
_MOST_RELIABLE = 0.9  # no stem is always translated by the same ones
_MOST_LIFT = 1000  # of one stem, so that the product over a sentence's hundred stems is finite
_PROBES, _RUN = 2000, 4  # sources that are looked for among all targets, and how many of them are neighbours
_ACCENTS = regex.compile("[\u0300-\u036f]")
_OTHER_DIGIT = regex.compile(r"[^\D0-9]")
_ONLY_MARKS = regex.compile(r"[\s\p{M}]*")


def _stems(texts: Sequence[str]) -> Stems:
    """Without accents and with plain digits, so that more names, numbers and loans are spelled alike."""
    return Stems.of([text if text.isascii() else _plain(text) for text in texts])


def _plain(text: str) -> str:
    bare = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    if _ONLY_MARKS.fullmatch(bare):
        return "."  # every sentence needs a stem
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0], 0)), bare)


class Lexicon:
    """Side 0 is the sources, and side 1 the targets. Both share one vocabulary of stems."""

    def __init__(self, sources: Sequence[str], targets: Sequence[str], known: TextPairs) -> None:
        sides = _stems(sources), _stems(targets)
        self._vocabulary = np.unique(np.concatenate([side.hashes for side in sides]))
        self._sentences = [self._matrix(side) for side in sides]  # (sentences, stems)
        self._uses = [sentences.sum(axis=0) for sentences in self._sentences]
        self._known = self._count(known, leave_one_out=False)

    def learn(self, sure: TextPairs) -> None:
        """From pairs of these sentences, in place of those that it was given before."""
        links, seen = self._count(sure, leave_one_out=True)
        alike = np.minimum(*self._uses) / np.maximum(np.maximum(*self._uses), 1)
        links = links + self._known[0] + sparse.diags_array(_SAME_SPELLING * alike)
        self._lifts, self._unexplained = [], []
        for side, own_links in enumerate((links, links.T)):
            uses = np.maximum(seen[side] + self._known[1][side] + _SAME_SPELLING, own_links.sum(axis=1))
            translations = sparse.diags_array(_MOST_RELIABLE / uses) @ own_links
            rarity = self._uses[1 - side].sum() / np.maximum(self._uses[1 - side], 1)
            self._lifts.append((translations @ sparse.diags_array(rarity)).T.tocsr())  # (other's stems, own stems)
            self._unexplained.append(1 - translations @ (self._uses[1 - side] > 0))

    def evidence(self, side: int, own: slice, others: slice) -> Floats:
        """(LARGEST, own, others): how much likelier than by chance a sentence's stems are, as a logarithm.

        That is by IBM model 1, given the 1, 2, ... sentences of the other side that end with each of `others`.
        """
        sentences, partners = self._sentences[side][own], self._sentences[1 - side][others]
        lifts = (partners @ self._lifts[side])[:, sentences.indices].toarray()  # (others, stems of own)
        sizes = np.diff(partners.indptr)[:, None]
        unexplained = self._unexplained[side][sentences.indices]
        found, summed_lifts, summed_sizes = [], lifts.copy(), sizes.copy()
        for count in range(1, LARGEST + 1):
            ratios = np.minimum(summed_lifts / summed_sizes + unexplained, _MOST_LIFT)
            found.append(np.log(np.multiply.reduceat(ratios, sentences.indptr[:-1], axis=1)).T)
            summed_lifts[count:] += lifts[:-count]
            summed_sizes[count:] += sizes[:-count]
        return np.array(found)

    def anchors(self, sources: slice, targets: slice) -> list[tuple[int, int]]:
        """Sources whose best match among all the targets lies just before that of the next source."""
        sentences, partners = self._sentences[0][sources], self._sentences[1][targets]
        count = sentences.shape[0]
        probes = np.flatnonzero(np.arange(count) // _RUN % (1 + count // _PROBES) == 0)
        weights = (sparse.diags_array(1 / sentences.sum(axis=1)[probes]) @ sentences[probes] @ self._lifts[1]).log1p()
        partners = sparse.diags_array(partners.sum(axis=1) ** -0.5) @ partners
        matches = sp_matmul_topn(sparse.csr_matrix(weights), sparse.csr_matrix(partners.T), 2, sort=True)
        best = {
            probe: int(matches.indices[start])
            for probe, start, end in zip(probes.tolist(), matches.indptr, matches.indptr[1:], strict=False)
            if end == start + 1 or (end > start and matches.data[start] > matches.data[start + 1])
        }
        return [(probe, match) for probe, match in best.items() if 0 < best.get(probe + 1, 0) - match <= 2]

    def _matrix(self, stems: Stems) -> sparse.csr_array:
        rows, hashes = stems.flat()
        is_known = np.isin(hashes, self._vocabulary)
        places = rows[is_known], self._vocabulary.searchsorted(hashes[is_known])
        return sparse.csr_array((np.ones(is_known.sum()), places), (len(stems.lengths), len(self._vocabulary)))

    def _count(self, pairs: TextPairs, leave_one_out: bool) -> tuple[sparse.csr_array, Floats]:
        """The links (source stems, target stems), and each side's uses of each stem.

        With one use left out, a pair that was wrongly taken for sure does not vouch for itself.
        """
        size = len(self._vocabulary)
        if not pairs:
            return sparse.csr_array((size, size)), np.zeros((2, size))
        sources, targets = (_stems(side) for side in zip(*pairs, strict=True))
        cells = sources.lengths * targets.lengths
        sample = np.argsort(cells, kind="stable")[: np.sort(cells).cumsum().searchsorted(_MOST_CELLS)]
        sources, targets = sources.take(sample), targets.take(sample)
        *stems, weights = linked_stems(sources, targets)
        is_known = np.isin(stems, self._vocabulary).all(axis=0)
        places = tuple(self._vocabulary.searchsorted(each[is_known]) for each in stems)
        weights = weights[is_known].astype(float)
        links, squares = (sparse.csr_array((each, places), (size, size)) for each in (weights, weights**2))
        seen = np.array([self._matrix(side).sum(axis=0) for side in (sources, targets)])
        if leave_one_out:
            links.data = np.round(links.data - squares.data / links.data, 2)
            links.eliminate_zeros()
            seen = np.maximum(seen - 1, 0)
        return links, seen
