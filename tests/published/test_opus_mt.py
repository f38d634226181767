import json
import shutil

import pytest
import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel, MarianTokenizer

from mt import Translator
from mt.config.sections import DecodingConfig
from mt.engines.opening import open_model
from mt.engines.protocol import Request
from mt.engines.torch_engine import TorchEngine, load_model
from mt.languages import Direction
from mt.markup import marks
from mt.model.packing import Packed
from mt.training.finetune import new_sides
from tests.toys import CPU, TOY, real_data, toy_flags, toy_lines, untrained_folder

SOURCES, TARGETS = [*toy_lines("test.en")[:6], "Ｗide  ﬁ, unknown ж."], [*toy_lines("test.de")[:6], "Ein ж Hund."]


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    """Laid out as OPUS-MT's are: two unigram models, one table of ids with the padding last, and random weights."""
    folder, pieces = tmp_path_factory.mktemp("marian"), ["</s>", "<unk>"]
    for side, language in (("source", "en"), ("target", "de")):
        with (folder / f"{side}.spm").open("wb") as file:
            lines = iter([*toy_lines(f"valid.{language}"), "0 1 2 3 4 5 6 7 8 9"])
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=lines,
                model_writer=file,
                vocab_size=120,
                hard_vocab_limit=False,
                character_coverage=1,
                minloglevel=2,
            )
        model = sentencepiece.SentencePieceProcessor(str(folder / f"{side}.spm"))
        pieces += model.id_to_piece(list(range(len(model) - 1, 2, -1)))
    table = {piece: index for index, piece in enumerate(dict.fromkeys([*pieces, "<pad>"]))}
    (folder / "vocab.json").write_text(json.dumps(table))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    MarianTokenizer(*files, source_lang="en", target_lang="de").save_pretrained(folder)
    sizes = {
        f"{stack}_{key}": value
        for stack in ("encoder", "decoder")
        for key, value in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 48))
    }
    ids = {"pad_token_id": table["<pad>"], "decoder_start_token_id": table["<pad>"], "eos_token_id": 0}
    config = MarianConfig(
        vocab_size=len(table),
        d_model=32,
        max_position_embeddings=128,
        scale_embedding=True,
        activation_function="swish",
        **sizes,
        **ids,
    )
    torch.manual_seed(0)
    network = MarianMTModel(config)
    for name, tensor in network.state_dict().items():
        if "embed_positions" not in name:
            tensor.add_(0.1 * torch.randn_like(tensor))
    network.save_pretrained(folder)
    return folder


def assert_same_as_transformers(ours, theirs, lines=slice(None)):
    folder, network, pieces = (
        open_model(ours),
        MarianMTModel.from_pretrained(theirs).eval(),
        MarianTokenizer.from_pretrained(theirs),
    )
    model, tokenizer = load_model(folder), folder.tokenizer
    for source, target in list(zip(SOURCES, TARGETS, strict=True))[lines]:
        batch = pieces([source], text_target=[target], return_tensors="pt")
        source_ids, target_ids = (
            [*tokenizer.encode([text], side)[0], tokenizer.end] for text, side in ((source, False), (target, True))
        )
        assert (batch["input_ids"].tolist(), batch["labels"].tolist()) == ([source_ids], [target_ids])
        logits = model.logits(
            model(Packed.of([source_ids], CPU), Packed.of([[tokenizer.start, *target_ids[:-1]]], CPU))
        )
        torch.testing.assert_close(logits, network(**batch).logits[0], atol=1e-4, rtol=0)


def test_an_imported_model_has_the_same_tokens_and_logits(marian):
    assert_same_as_transformers(marian, marian)
    assert open_model(marian).metadata.directions == [("en", "de")]


def test_an_imported_model_has_the_same_greedy_translations(marian):
    folder, network, pieces = (
        open_model(marian),
        MarianMTModel.from_pretrained(marian).eval(),
        MarianTokenizer.from_pretrained(marian),
    )
    engine, banned = TorchEngine([load_model(folder)], folder.tokenizer), folder.tokenizer.never_written
    for source in SOURCES:
        batch = pieces([source], return_tensors="pt")
        output = network.generate(
            **batch, num_beams=1, min_new_tokens=1, max_new_tokens=12, suppress_tokens=banned, forced_eos_token_id=None
        )
        ((best,),) = engine.generate([Request(batch["input_ids"][0].tolist(), 12)], DecodingConfig(beam=1))
        assert folder.tokenizer.decode(best.ids) == pieces.decode(output[0], skip_special_tokens=True)


def test_a_pickled_model_is_read_too(marian, tmp_path):
    for name in ("config.json", "source.spm", "target.spm", "vocab.json"):
        (tmp_path / name).write_bytes((marian / name).read_bytes())
    torch.save(MarianMTModel.from_pretrained(marian).state_dict(), tmp_path / "pytorch_model.bin")
    assert_same_as_transformers(tmp_path, marian)


def test_export_round_trips(mt, marian, tmp_path):
    mt("export", marian, "--format", "huggingface", "--out", tmp_path / "again")
    assert_same_as_transformers(marian, tmp_path / "again")
    assert (open_model(tmp_path / "again").path / "model.safetensors").read_bytes() == (
        open_model(marian).path / "model.safetensors"
    ).read_bytes()


def test_a_fine_tuned_model_gains_and_exports(mt, marian, tmp_path):
    mt("train", *toy_flags("zh-TW"), "--init", marian, "--steps", 30, "--out", tmp_path / "run")
    result = json.loads((tmp_path / "run/result.json").read_bytes())
    assert result["valid"]["loss"] < result["before"]["loss"] - 0.1
    tokenizer, chinese = open_model(tmp_path / "run").tokenizer, toy_lines("test.zh-TW")
    assert tokenizer.unknown not in {index for ids in tokenizer.encode(chinese, target=True) for index in ids}
    mt("export", tmp_path / "run", "--format", "huggingface", "--out", tmp_path / "hf")
    assert_same_as_transformers(tmp_path / "run", tmp_path / "hf")


def test_a_classic_model_exports_and_others_say_why_not(mt, untrained, tmp_path):
    classic = untrained_folder(tmp_path / "classic", norm="post", activation="relu", rotary=False, bias=True)
    mt("export", classic, "--format", "huggingface", "--out", tmp_path / "hf")
    assert_same_as_transformers(classic, tmp_path / "hf")
    assert_same_as_transformers(tmp_path / "hf", tmp_path / "hf")
    assert (
        "model.norm: pre" in mt("export", untrained, "--format", "huggingface", "--out", tmp_path / "no", expect=2).err
    )


def test_an_imported_model_keeps_lines_and_spans_on_both_engines(mt, marian, tmp_path):
    tokenizer, marked = (
        open_model(marian).tokenizer,
        f"Der {marks.OPENING[0]}Hund{marks.CLOSING[0]} malt {marks.ALONE[3]}",
    )
    assert tokenizer.decode(tokenizer.encode([marked], target=True)[0]) == marked
    mt("export", marian, "--quantization", "fp32", "--out", tmp_path / "ct2")
    for model in (marian, tmp_path / "ct2"):
        first, blank = mt("translate", model, stdin="The dog sees {name} at school.\n\n").out.splitlines()
        assert (first.count("{name}"), blank) == (1, "")


def test_a_hub_name_that_cannot_be_fetched_is_a_message(mt, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert (
        "could not be downloaded" in mt("translate", "Helsinki-NLP/opus-mt-en-de", "-i", TOY / "test.en", expect=2).err
    )


def with_real_tokenizer(name, folder, **declared):
    """A published model's own tokenizer and config, with few and random weights."""
    shutil.copytree(real_data(f"corpora/opus-mt-tokenizers/{name}"), folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    small = {f"{stack}_{key}": value for stack in ("encoder", "decoder") for key, value in sizes.items()}
    MarianMTModel(MarianConfig.from_pretrained(folder, d_model=8, **small)).save_pretrained(folder)
    stored = json.loads((folder / "tokenizer_config.json").read_bytes())
    (folder / "tokenizer_config.json").write_text(json.dumps(stored | declared))
    return folder


def what_the_model_reads(folder, text, to=None):
    translator, seen = Translator.load(folder, beam=1), []
    generate = translator.engine.generate
    translator.engine.generate = lambda requests, *others: seen.extend(requests) or generate(requests, *others)
    translator.translate(text, to=to)
    return seen[0].source


def test_punctuation_that_a_real_model_lacks_reaches_it_in_its_plain_form(tmp_path):
    folder = with_real_tokenizer("en-mg", tmp_path / "model")
    plain = MarianTokenizer.from_pretrained(folder)("I don't say \"the boys' dog\" - or so... he said").input_ids
    assert what_the_model_reads(folder, "I don’t say “the boys’ dog” — or so… he said") == plain


@pytest.mark.parametrize(
    ("to", "tag"), [("pt-BR", "pob"), ("pt_BR", "pob"), ("pob", "pob"), ("pt", "por"), ("pt-PT", "por"), ("por", "por")]
)
def test_a_real_models_tags_have_ordinary_codes(tmp_path, to, tag):
    folder = with_real_tokenizer("tc-big-en-pt", tmp_path / "model")
    assert sorted(open_model(folder).metadata.directions) == [("en", "pt"), ("en", "pt-BR")]
    expected = MarianTokenizer.from_pretrained(folder)(f">>{tag}<< A dog.").input_ids
    assert what_the_model_reads(folder, "A dog.", to) == expected


@pytest.mark.parametrize("group", ["gmw", "mul", "ROMANCE", "en+de"])
def test_a_group_of_source_languages_takes_english(mt, marian, tmp_path, group):
    folder = shutil.copytree(marian, tmp_path / "model")
    (folder / "tokenizer_config.json").write_text(json.dumps({"source_lang": group, "target_lang": "de"}))
    (tmp_path / "a.xlf").write_text(
        '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
        '<trans-unit id="1"><source>A dog.</source></trans-unit></body></file></xliff>'
    )
    assert "<target" in mt("translate", folder, "-i", tmp_path / "a.xlf").out
    assert new_sides(open_model(folder).metadata, [Direction("en", "de")]) == []
