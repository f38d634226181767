"""What every engine must do."""

import threading

import pytest
import torch
from sacrebleu import sentence_chrf

from mt import Translator
from mt.config.sections import DecodingConfig
from mt.engines.opening import open_folder
from mt.engines.protocol import Request
from mt.engines.torch_engine import TorchEngine, load_model
from mt.errors import Failure
from tests import families
from tests.toys import toy_lines

SOURCES, REFERENCES = toy_lines("test.en")[:40], toy_lines("test.de")[:40]


@pytest.fixture(
    scope="module", params=["torch", "ctranslate2", "t5-small", pytest.param("cuda", marks=pytest.mark.gpu)]
)
def case(request, trained, exported):
    """An engine, its tokenizer, and requests for the first sources."""
    is_published = request.param == "t5-small"
    model = families.t5_small() if is_published else exported if request.param == "ctranslate2" else trained
    translator = Translator.load(model, device="cuda" if request.param == "cuda" else "cpu", threads=1)
    pairs = translator.encode_pairs([(source, "") for source in SOURCES[: 4 if is_published else None]], "de")
    return translator.engine, translator.tokenizer, [Request(source, 48) for source, _ in pairs]


@pytest.fixture(scope="module")
def tokenizer(trained):
    return open_folder(trained).tokenizer


@pytest.fixture(scope="module")
def requests(tokenizer):
    return [Request([*ids, tokenizer.end], 48) for ids in tokenizer.encode(SOURCES)]


def test_translations_come_in_the_order_of_their_requests(case):
    engine, tokenizer, requests = case
    found = [tokenizer.decode(best.ids) for best, *_ in engine.generate(requests, DecodingConfig())]
    likest = [max(REFERENCES[: len(found)], key=lambda each: sentence_chrf(text, [each]).score) for text in found]
    assert sum(map(str.__eq__, likest, REFERENCES)) >= 0.9 * len(found)


@pytest.mark.parametrize("no_repeats", [0, 1])
def test_hypotheses_are_distinct_ranked_and_carry_their_log_probability(case, no_repeats):
    engine, tokenizer, requests = case
    found = engine.generate(requests[:8], DecodingConfig(beam=4), no_repeats)
    for request, hypotheses in zip(requests, found, strict=False):
        scores = [total / (len(ids) + 1) for ids, total in hypotheses]
        assert len({tuple(ids) for ids, _ in hypotheses}) == 4 and scores == sorted(scores, reverse=True)
        forced = engine.score([request.source] * 4, [[*ids, tokenizer.end] for ids, _ in hypotheses])
        # Search shares out the probability of the tokens that it may not write.
        assert all(
            -0.001 < total - each < 0.03 * (len(ids) + 1) for (ids, total), each in zip(hypotheses, forced, strict=True)
        )


def test_the_batch_changes_nothing(case):
    engine, _, requests = case
    together, apart = (engine.generate(requests, DecodingConfig(batch_tokens=size)) for size in (10_000, 1))
    assert [each[0].ids for each in together] == [each[0].ids for each in apart]


def test_each_request_has_its_own_cap(case):
    engine, _, requests = case
    found = engine.generate([requests[0]._replace(cap=cap) for cap in (2, 48, 3)], DecodingConfig())
    assert [len(best.ids) for best, *_ in found][::2] == [2, 3] and len(found[1][0].ids) > 5


def test_output_is_never_empty_and_holds_no_special_token(case):
    engine, tokenizer, _ = case
    (hypotheses,) = engine.generate([Request([tokenizer.unknown, tokenizer.end], 16)], DecodingConfig(beam=32))
    assert all(ids and {*tokenizer.never_written, tokenizer.end}.isdisjoint(ids) for ids, _ in hypotheses)


def test_no_run_of_tokens_is_written_twice_on_request(case):
    engine, _, requests = case

    def repeats(no_repeats):
        found = engine.generate(requests, DecodingConfig(length_penalty=10), no_repeats)
        return sum(len(ids) - len(set(ids)) for hypotheses in found for ids, _ in hypotheses)

    assert repeats(1) == 0 < repeats(0)


def test_no_requests_give_no_results(case):
    engine, _, _ = case
    assert engine.generate([], DecodingConfig()) == engine.score([], []) == []


@pytest.mark.parametrize("sample", [False, True])
def test_batches_are_shared_among_lanes_with_the_same_results(trained, tokenizer, requests, sample):
    model, config = load_model(open_folder(trained)), DecodingConfig(batch_tokens=600, sample=sample)
    engine, sources = TorchEngine([model], tokenizer), [request.source for request in requests] * 20
    expected, seen = (engine.generate(requests, config), engine.score(sources, sources)), set()

    def note_the_thread(*_):
        seen.add((threading.current_thread() is threading.main_thread(), torch.get_num_threads()))

    model.encoder_norm.register_forward_hook(note_the_thread)
    torch.set_num_threads(3)
    assert (engine.generate(requests, config), engine.score(sources, sources)) == expected
    assert seen == {(False, 1)}


@pytest.mark.parametrize("threads", [1, 2], indirect=True)
@pytest.mark.parametrize("most_tokens", [40, 0])
def test_decoding_halves_the_batch_when_memory_runs_out(trained, tokenizer, requests, most_tokens, threads):
    model = load_model(open_folder(trained))
    engine = TorchEngine([model], tokenizer)
    expected = [best.ids for best, *_ in engine.generate(requests, DecodingConfig())]

    def short_of_memory(_, __, output):
        if len(output) > most_tokens:
            raise torch.OutOfMemoryError("injected")

    model.encoder_norm.register_forward_hook(short_of_memory)
    if most_tokens:
        assert [best.ids for best, *_ in engine.generate(requests, DecodingConfig())] == expected
    else:
        with pytest.raises(Failure, match="single sentence"):
            engine.generate(requests, DecodingConfig())
