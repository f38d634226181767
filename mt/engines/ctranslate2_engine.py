"""Running an exported model in CTranslate2, without torch."""

from collections import defaultdict
from collections.abc import Sequence

from mt.config.sections import DecodingConfig
from mt.devices.cpu import core_count, keep_freed_memory, overflows_in_int8
from mt.engines.protocol import Hypothesis, Request
from mt.errors import UserError, require_extra
from mt.published.tokenizers import PublishedTokenizer
from mt.storage.model_folder import ModelFolder


class CTranslate2Engine:
    can_sample = False  # its generator cannot be seeded for each sentence

    def __init__(self, folder: ModelFolder, device: str, threads: int | None) -> None:
        require_extra("ctranslate2", "An exported model", "ctranslate2")
        import ctranslate2

        keep_freed_memory()
        # A GPU only on request, since CTranslate2 sees a card even where the CUDA libraries that it needs are absent.
        kind, _, index = device.replace("auto", "cpu").partition(":")
        try:
            self._translator = ctranslate2.Translator(
                str(folder.path),
                device=kind,
                device_index=int(index or 0),
                compute_type="float32" if kind == "cpu" and overflows_in_int8() else "default",
                intra_threads=threads or core_count(),
            )
            self._translator.translate_batch([["</s>"]], [["</s>"]], max_decoding_length=1)  # it loads them only now
        except (RuntimeError, ValueError) as error:
            raise UserError(f"CTranslate2 cannot load {folder.path} on the device {device}: {error}") from None
        self._tokenizer, self._max_length = folder.tokenizer, folder.metadata.model.max_length

    def _pieces(self, ids: Sequence[int]) -> list[str]:
        return [self._tokenizer.pieces[index] for index in ids]

    def _framed(self, source: Sequence[int]) -> tuple[list[str], list[str]]:
        """What CTranslate2 takes as the source and as the target's prefix. It adds the start token by itself."""
        if not isinstance(self._tokenizer, PublishedTokenizer):
            return self._pieces(source[:-1]), []  # and for our own models the end token
        encoded, starts = self._tokenizer.framed(source)
        return self._pieces(encoded), self._pieces([index for index in starts if index != self._tokenizer.start])

    def generate(
        self, requests: Sequence[Request], config: DecodingConfig, no_repeats: int = 0
    ) -> list[list[Hypothesis]]:
        framed = [self._framed(request.source) for request in requests]
        alike = defaultdict(list)  # CTranslate2 takes one cap, and one list of banned pieces, for a whole call
        for index, request in enumerate(requests):
            alike[request.cap, tuple(framed[index][1])].append(index)
        found: list[list[Hypothesis]] = [[] for _ in requests]
        for (cap, prefix), indexes in alike.items():
            banned = [piece for piece in self._pieces(self._tokenizer.never_written) if piece not in prefix]
            forced = len(self._tokenizer.framed(requests[indexes[0]].source)[1]) - 1  # they count towards the length
            results = self._translator.translate_batch(
                [framed[index][0] for index in indexes],
                [list(prefix)] * len(indexes) if prefix else None,
                max_batch_size=max(1, config.batch_tokens // config.beam // 4),
                batch_type="tokens",
                beam_size=config.beam,
                num_hypotheses=config.beam,
                length_penalty=config.length_penalty,
                no_repeat_ngram_size=no_repeats,
                max_input_length=0,
                max_decoding_length=forced + cap,
                min_decoding_length=forced + 1,
                suppress_sequences=[[piece] for piece in banned],
                return_scores=True,
            )
            for index, result in zip(indexes, results, strict=True):
                for pieces, score in zip(result.hypotheses, result.scores, strict=True):
                    ids = [self._tokenizer.ids[piece] for piece in pieces if piece not in prefix]
                    total = score * (forced + min(len(ids) + 1, cap)) ** config.length_penalty
                    found[index].append(Hypothesis(ids, total))
        return self._rescored(requests, found, config.length_penalty) if no_repeats else found

    def _rescored(
        self, requests: Sequence[Request], found: list[list[Hypothesis]], length_penalty: float
    ) -> list[list[Hypothesis]]:
        """CTranslate2 gives a banned repetition's probability to the other tokens, which hides what the ban cost."""
        sources = [request.source for request, hypotheses in zip(requests, found, strict=True) for _ in hypotheses]
        # Scoring always adds the end token, which needs a position too.
        targets = [[*ids[: self._max_length - 1], self._tokenizer.end] for each in found for ids, _ in each]
        scored = iter(self._token_scores(sources, targets))
        rescored = []
        for request, hypotheses in zip(requests, found, strict=True):
            ranked = []
            for ids, _ in hypotheses:
                written = next(scored) if len(ids) < request.cap else next(scored)[:-1]
                ranked.append((sum(written) / len(written) ** length_penalty, Hypothesis(ids, sum(written))))
            rescored.append([hypothesis for _, hypothesis in sorted(ranked, reverse=True)])
        return rescored

    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        return list(map(sum, self._token_scores(sources, targets)))

    def _token_scores(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[list[float]]:
        framed = list(map(self._framed, sources))
        results = self._translator.score_batch(
            [source for source, _ in framed],
            [prefix + self._pieces(target[:-1]) for (_, prefix), target in zip(framed, targets, strict=True)],
            max_batch_size=2000,
            batch_type="tokens",
            max_input_length=0,
        )
        return [result.log_probs[-len(target) :] for result, target in zip(results, targets, strict=True)]
