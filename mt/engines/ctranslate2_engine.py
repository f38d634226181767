"""Running an exported model in CTranslate2, without torch."""

from collections import defaultdict
from collections.abc import Sequence

from mt.config.sections import DecodingConfig
from mt.cpu import core_count, keep_freed_memory
from mt.engines.protocol import Hypothesis, Request
from mt.errors import UserError, require_extra
from mt.model_folder import ModelFolder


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
                str(folder.path), device=kind, device_index=int(index or 0), intra_threads=threads or core_count()
            )
            self._translator.translate_batch([["</s>"]], max_decoding_length=1)  # it loads them only now
        except (RuntimeError, ValueError) as error:
            raise UserError(f"CTranslate2 cannot load {folder.path} on the device {device}: {error}") from None
        self._tokenizer = folder.tokenizer

    def _pieces(self, ids: Sequence[int]) -> list[str]:
        return [self._tokenizer.pieces[index] for index in ids]

    def generate(self, requests: Sequence[Request], config: DecodingConfig) -> list[list[Hypothesis]]:
        by_cap = defaultdict(list)  # CTranslate2 takes one cap for a whole call
        for index, request in enumerate(requests):
            by_cap[request.cap].append(index)
        found: list[list[Hypothesis]] = [[] for _ in requests]
        for cap, indexes in by_cap.items():
            results = self._translator.translate_batch(
                [self._pieces(requests[index].source[:-1]) for index in indexes],
                max_batch_size=max(1, config.batch_tokens // config.beam // 4),
                batch_type="tokens",
                beam_size=config.beam,
                num_hypotheses=config.beam,
                length_penalty=config.length_penalty,
                max_input_length=0,
                max_decoding_length=cap,
                min_decoding_length=1,
                suppress_sequences=[[piece] for piece in self._pieces(self._tokenizer.never_written)],
                return_scores=True,
            )
            for index, result in zip(indexes, results, strict=True):
                for pieces, score in zip(result.hypotheses, result.scores, strict=True):
                    total = score * min(len(pieces) + 1, cap) ** config.length_penalty
                    found[index].append(Hypothesis([self._tokenizer.ids[piece] for piece in pieces], total))
        return found

    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        results = self._translator.score_batch(
            [self._pieces(source[:-1]) for source in sources],
            [self._pieces(target[:-1]) for target in targets],
            max_batch_size=2000,
            batch_type="tokens",
            max_input_length=0,
        )
        return [sum(result.log_probs) for result in results]
