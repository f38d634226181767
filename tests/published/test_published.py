"""Models that run in transformers. The oracle is transformers' own `generate`, used as each model card says."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

from mt import Translator
from mt.config.sections import DecodingConfig
from mt.dataset.batch import Batch
from mt.dataset.store import Example, Store
from mt.engines.opening import open_model
from mt.engines.protocol import Request
from mt.engines.torch_engine import TorchEngine, load_model
from mt.markup import marks
from tests import families
from tests.forked import two_processes
from tests.toys import TOY, metrics, sets, toy_lines, write

SOURCES = [*toy_lines("test.en")[:4], "The dog."]
GREEDY = DecodingConfig(beam=1)
QUICK = sets(training__dropout=0, training__batch_tokens=200, training__precision="fp32", threads=1, device="cpu")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folders = {}

    def folder_of(family):
        if family not in folders:
            folders[family] = families.build(tmp_path_factory.mktemp(family), family)
        return folders[family]

    return folder_of


def greedy(model, texts=SOURCES, to="de", most=12):
    """The engine's ids for all texts in one batch, and the translator."""
    translator = Translator.load(model, source_lang="en", device="cpu")
    requests = [Request(source, most) for source, _ in translator.encode_pairs([(text, "") for text in texts], to)]
    return [best.ids for best, *_ in translator.engine.generate(requests, GREEDY)], translator


def assert_like_transformers(ours, theirs, family, to="de", codes=None):
    found, translator = greedy(ours, to=to)
    generated = families.generated(theirs, family, SOURCES, 12, translator.tokenizer.never_written, codes)
    for ids, expected in zip(found, generated, strict=True):
        assert (ids, translator.tokenizer.decode(ids).split()) == (expected[0], expected[1].split())
    return found


def corpus(folder, target="de", change=str):
    """The validation pair is short, since a random network writes on until it is stopped."""
    flags = []
    for prefix, english, german in (
        ("", toy_lines("train.en")[:80], toy_lines("train.de")[:80]),
        ("valid-", ["Dogs."], ["der Hund"]),
    ):
        flags += [f"--{prefix}source", write(folder / f"{prefix}pairs.en", *english)]
        flags += [f"--{prefix}target", write(folder / f"{prefix}pairs.{target}", *map(change, german))]
    return flags


@pytest.mark.parametrize("family", families.CODES)
def test_greedy_search_equals_generate(built, family):
    found = assert_like_transformers(built(family), built(family), family)
    assert len({tuple(ids) for ids in found}) > 1  # or the source would not have been compared


@pytest.mark.parametrize("family", families.CODES)
def test_a_beams_hypotheses_carry_their_log_probability_whatever_the_batch(built, family):
    translator = Translator.load(built(family), source_lang="en", device="cpu")
    engine, end = translator.engine, translator.tokenizer.end
    sources = [source for source, _ in translator.encode_pairs([(text, "") for text in SOURCES], "de")]
    requests = [Request(source, 3 + 2 * number) for number, source in enumerate(sources)]
    together, apart = (engine.generate(requests, DecodingConfig(beam=3, batch_tokens=size)) for size in (10_000, 1))
    assert [[each.ids for each in found] for found in together] == [[each.ids for each in found] for found in apart]
    for found, alone in zip(together, apart, strict=True):
        assert [each.log_probability for each in found] == pytest.approx([each[1] for each in alone], abs=1e-3)
    targets = [[*found[0].ids, end] for found in together]
    alone = [engine.score([source], [target])[0] for source, target in zip(sources, targets, strict=True)]
    assert engine.score(sources, targets) == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("family", families.CODES)
def test_search_in_half_precision_gives_nearly_the_same_probabilities(built, family):
    folder = open_model(built(family))
    pairs = Translator.load(built(family), source_lang="en").encode_pairs([(text, "") for text in SOURCES], "de")
    requests = [Request(source, 1) for source, _ in pairs]
    exact, rough = (
        TorchEngine([load_model(folder)], folder.tokenizer, dtype).generate(requests, GREEDY)
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert [best.log_probability for (best,) in rough] == pytest.approx([best[1] for (best,) in exact], rel=0.15)


@pytest.mark.parametrize("family", families.CODES)
def test_the_filler_of_half_precision_changes_no_output(built, family):
    model = load_model(open_model(built(family)))
    pairs = Translator.load(built(family), source_lang="en").encode_pairs([(text, text) for text in SOURCES], "de")
    batch = Batch.from_store(Store.of([Example(*pair, 0) for pair in (pairs * 2)[:9]]), np.arange(9), 0)
    (plain,), (filled,) = (batch.micro_batches(range(9), 10_000, multiple) for multiple in (1, 64))
    assert len(filled.source.grid) == 10
    expected = model(plain.source, plain.target)
    torch.testing.assert_close(model(filled.source, filled.target)[: len(expected)], expected)


@pytest.mark.parametrize(
    ("family", "rank"), [("t5", 0), ("madlad", 4), ("nllb", 4), ("m2m100", 0), ("mbart50", 0), ("mbart25", 4)]
)
def test_a_tuned_model_learns_new_characters_and_its_exports_translate_as_it_does(mt, built, tmp_path, family, rank):
    run, data = tmp_path / "run", corpus(tmp_path, change=lambda line: line.replace("e", "ẽ"))
    mt(
        "train",
        *data,
        "--init",
        built(family),
        *QUICK,
        *sets(training__rank=rank, training__adam_rate=0.01, training__metric="loss"),
        "--steps",
        12,
        "--out",
        run,
    )
    result = json.loads((run / "result.json").read_bytes())
    assert result["valid"]["loss"] < result["before"]["loss"]

    mt("export", run, "--format", "huggingface", "--out", tmp_path / "hf")
    assert_like_transformers(run, tmp_path / "hf", family)
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "hf")("Dẽr Hund", add_special_tokens=False).input_ids
    tokenizer = open_model(run).tokenizer
    assert [theirs] == tokenizer.encode(["Dẽr Hund"]) and tokenizer.decode(theirs) == "Dẽr Hund"
    mt("export", run, "--quantization", "fp32", "--out", tmp_path / "ct2")
    assert greedy(run)[0] == greedy(tmp_path / "hf")[0] == greedy(tmp_path / "ct2")[0]


@pytest.mark.parametrize(("family", "tag"), [("nllb", "__yrl__"), ("m2m100", "yrl"), ("madlad", None)])
def test_a_new_language_gets_a_tag_that_starts_from_a_related_one(mt, built, tmp_path, family, tag, monkeypatch):
    run, data = tmp_path / "run", corpus(tmp_path, "yrl", lambda line: line.replace("e", "ẽ"))
    said = mt(
        "train", *data, "--init", built(family), *QUICK, *sets(training__related_lang="es"), "--steps", 2, "--out", run
    )
    assert "lacks yrl" in said.err and open_model(run).metadata.directions == [("en", "yrl")]
    tokenizer, table = (
        open_model(run).tokenizer,
        transformers.AutoModelForSeq2SeqLM.from_pretrained(run / "base").lm_head.weight,
    )
    new = table[tokenizer.ids[tokenizer.tags.tag("yrl")]]
    nearest = (table - new).norm(dim=1).topk(2, largest=False).indices[1]
    assert tokenizer.pieces[nearest] == tokenizer.tags.tag("es")

    mt("export", run, "--format", "huggingface", "--out", tmp_path / "hf")
    monkeypatch.setitem(families.PREFIXES, "madlad", "<2yrl> ")
    assert_like_transformers(run, tmp_path / "hf", family, "yrl", tag and (families.CODES[family][0], tag))
    mt("export", run, "--quantization", "fp32", "--out", tmp_path / "ct2")
    assert greedy(run, to="yrl")[0] == greedy(tmp_path / "ct2", to="yrl")[0]


@pytest.mark.parametrize("rank", [0, 4])
def test_a_resumed_run_equals_an_uninterrupted_one_without_its_parent(mt, built, tmp_path, rank):
    parent = shutil.copytree(built("nllb"), tmp_path / "parent")
    settings = sets(training__rank=rank, training__dropout=0.1, training__save_every=2, training__metric="loss")
    command = "train", *corpus(tmp_path), "--init", parent, *QUICK, *settings, "--steps", 4, "--out", tmp_path / "run"
    mt(*command)
    weights = (tmp_path / "run/model/model.safetensors").read_bytes()
    shutil.rmtree(parent)
    shutil.rmtree(tmp_path / ("run/base" if rank else "run/model"))
    max((tmp_path / "run/checkpoints").iterdir()).unlink()
    assert "Resuming at update" in mt(*command).err
    assert (tmp_path / "run/model/model.safetensors").read_bytes() == weights
    moved = shutil.move(tmp_path / "run/model", tmp_path / "moved")
    shutil.rmtree(tmp_path / "run")
    assert mt("translate", moved, stdin="The dog.\n").out.count("\n") == 1


@pytest.mark.parametrize(("settings", "scored"), [({}, "scores 130 of its"), ({"training__valid_pairs": 260}, None)])
def test_validation_takes_few_pairs_unless_more_are_asked_for(mt, built, tmp_path, settings, scored):
    valid = [write(tmp_path / f"valid.{side}", *map(str, range(260))) for side in ("en", "de")]
    data = *corpus(tmp_path)[:4], "--valid-source", valid[0], "--valid-target", valid[1]
    log = mt(
        "train", *data, "--init", built("t5"), *QUICK, *sets(**settings), "--steps", 1, "--out", tmp_path / "run"
    ).err
    assert scored in log if scored else "of its pairs" not in log


def test_a_tuned_model_is_tuned_again_and_the_test_shows_before_and_after(mt, built, tmp_path):
    test = (
        "--test-source",
        write(tmp_path / "t.en", SOURCES[-1]),
        "--test-target",
        write(tmp_path / "t.de", SOURCES[-1]),
    )
    common = *corpus(tmp_path), *test, *QUICK, *sets(training__rank=2, training__metric="loss"), "--steps", 3
    mt("train", *common, "--init", built("t5"), "--out", tmp_path / "first")
    printed = mt("train", *common, "--init", tmp_path / "first", "--out", tmp_path / "second").out
    first, second = (json.loads((tmp_path / name / "result.json").read_bytes()) for name in ("first", "second"))
    assert "before fine-tuning, test en→de" in printed
    assert second["test_before"] == first["test"] != first["test_before"]
    assert second["before"]["loss"] == pytest.approx(first["valid"]["loss"], abs=1e-4)


def test_languages_have_ordinary_codes(built):
    offered = {family: set(open_model(built(family)).metadata.target_langs) for family in families.CODES}
    assert offered["t5"] == {"de", "fr"} and offered["madlad"] == {"de", "en", "es", "zh-Hant"}
    assert {"en", "gn", "sw", "ar", "zh", "zh-Hant"} <= offered["nllb"] and len(offered["nllb"]) == 202
    assert [len(offered[family]) for family in ("m2m100", "mbart50", "mbart25")] == [100, 52, 25]
    for family in ("nllb", "m2m100", "mbart50"):
        folder = open_model(built(family))
        assert all(folder.metadata.target_lang(code) == code for code in offered[family])
        assert len({folder.tokenizer.tags.tag(code) for code in offered[family]}) == len(offered[family])
    folder = open_model(built("nllb"))
    nllb = folder.tokenizer.tags
    assert [nllb.tag(folder.metadata.target_lang(tag)) for tag in nllb.tags.values()] == list(nllb.tags.values())
    assert [nllb.tag(code) for code in ("fa", "ps", "tw", "ko", "sr")] == [
        "pes_Arab",
        "pbt_Arab",
        "twi_Latn",
        "kor_Hang",
        "srp_Cyrl",
    ]
    assert [nllb.tag(code) for code in ("zh-TW", "zh_CN", "deu_Latn", "pt-BR")] == [
        "zho_Hant",
        "zho_Hans",
        "deu_Latn",
        "por_Latn",
    ]


@pytest.mark.parametrize(
    ("family", "flags", "said"),
    [
        ("nllb", ("--to", "de"), "Name it with --source-lang"),
        ("nllb", ("--source-lang", "en"), "202 languages, such as"),
        ("nllb", ("--source-lang", "en", "--to", "germn"), "de (German)"),
        ("m2m100", ("--source-lang", "Englsh", "--to", "de"), "en (English)"),
        ("nllb", ("--source-lang", "en", "--to", "sr-Latn"), "sr-Cyrl (Serbian)"),
        ("t5", ("--to", "es"), "translates into de, fr"),
        ("t5", ("--to", "de", "--source-lang", "fr"), "translates from en"),
    ],
)
def test_a_missing_or_unknown_language_is_refused(mt, built, family, flags, said):
    assert said in mt("translate", built(family), *flags, stdin="", expect=2).err


def test_it_is_a_baseline_and_a_teacher_without_any_pairs(mt, built, trained, tmp_path):
    source, reference = (write(tmp_path / name, *toy_lines(name)[:8]) for name in ("test.en", "test.de"))
    scored = "--model", trained, "--source", source, "--ref", reference, "--beam", 1, "--json"
    assert json.loads(mt("evaluate", *scored, "--not-worse-than", built("nllb")).out)["passed"]
    taught = "--teacher", built("nllb"), "--source", source, "--target-lang", "de"
    mt("train", *taught, *QUICK, "--steps", 2, "--out", tmp_path / "student")
    assert (tmp_path / "student/synthetic/source.txt").read_bytes() == source.read_bytes()
    assert open_model(tmp_path / "student").metadata.directions == [("en", "de")]


def test_an_export_for_ctranslate2_runs_without_torch(mt, built, tmp_path):
    mt("export", built("nllb"), "--out", tmp_path / "ct2", "--quantization", "fp32")
    code = "import mt, sys; print(mt.Translator.load(sys.argv[1], source_lang='en').translate('A dog.', to='de'))"
    blocked = "import sys; sys.modules['torch'] = sys.modules['transformers'] = None; "
    done = subprocess.run([sys.executable, "-c", blocked + code, tmp_path / "ct2"], capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.strip(), done.stderr


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_file_is_one_message(mt, built, tmp_path, name, kept):
    folder = shutil.copytree(built("t5"), tmp_path / "model")
    (folder / name).write_bytes((content := (folder / name).read_bytes())[: int(kept * len(content))])
    assert str(folder) in mt("translate", folder, "--to", "de", stdin="A dog.\n", expect=2).err


def test_a_models_own_code_is_never_run(mt, built, tmp_path):
    folder = shutil.copytree(built("t5"), tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    classes = dict.fromkeys(("AutoConfig", "AutoModelForSeq2SeqLM"), "own.Thing")
    for name, entry in (("config.json", classes), ("tokenizer_config.json", {"AutoTokenizer": ["own.Thing", None]})):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_bytes()) | {"auto_map": entry}))
    mt("translate", folder, "--to", "de", stdin="A dog.\n")
    assert not (tmp_path / "ran").exists()
    (folder / "config.json").write_text('{"model_type": "llama"}')
    assert "of the type llama" in mt("translate", folder, "-i", TOY / "test.en", expect=2).err


def test_the_real_t5_small_translates_as_in_transformers(mt):
    folder, lines = families.t5_small(), ["A man in a red shirt is riding a bicycle.", "The file could not be opened."]
    translated = mt(
        "translate", "hf:google-t5/t5-small", "--to", "de", "--beam", 1, stdin="\n".join(lines)
    ).out.splitlines()
    assert translated == [text for _, text in families.generated(folder, "t5", lines, 60)]
    assert "Datei" in translated[1]


def test_two_processes_tune_as_one_does(mt, built, tmp_path):
    settings = sets(training__rank=2, training__dropout=0, training__adam_rate=0.01, training__metric="loss")
    command = "train", *corpus(tmp_path), "--init", built("nllb"), *QUICK, *settings, "--steps", 3, "--out"
    mt(*command, tmp_path / "one")
    assert [process.finish()[0] for process in two_processes(*command, tmp_path / "two")] == [0, 0]
    one, two = ([entry["loss"] for entry in metrics(tmp_path / name, "valid")] for name in ("one", "two"))
    assert two == pytest.approx(one, abs=1e-5) and one[-1] != pytest.approx(one[0], abs=1e-3)


def test_a_run_whose_base_is_lost_refuses_a_parent_that_has_changed(mt, built, tmp_path):
    parent, run = shutil.copytree(built("t5"), tmp_path / "parent"), tmp_path / "run"
    command = "train", *corpus(tmp_path), "--init", parent, *QUICK, "--out", run, "--steps"
    mt(*command, 1)
    for base in (run / "base", run / "model/base"):
        shutil.rmtree(base)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(built("t5"))
    network.shared.weight.data += 1
    network.save_pretrained(parent)
    assert "has changed since" in mt(*command, 2, expect=2).err
    shutil.copy(built("t5") / "model.safetensors", parent)
    assert "Resuming at update 1" in mt(*command, 2).err


def test_a_teacher_of_another_source_language_is_refused(mt, built, tmp_path):
    taught = "--teacher", built("t5"), "--source", write(tmp_path / "text.fr", "Un chien."), "--target-lang", "de"
    assert "translates from en" in mt("train", *taught, "--out", tmp_path / "run", expect=2).err


def test_a_download_says_its_size_first_and_takes_one_copy_of_the_weights(mt, built, tmp_path, monkeypatch):
    hub, cache = shutil.copytree(built("t5"), tmp_path / "hub"), tmp_path / "cache"
    (hub / "model.safetensors").unlink()
    transformers.AutoModelForSeq2SeqLM.from_pretrained(built("t5")).save_pretrained(hub, max_shard_size="50KB")
    (hub / "pytorch_model.bin").write_bytes(bytes(3_000_000))
    cache.mkdir()

    def snapshot(_, allow_patterns, dry_run=False):
        files = [path for pattern in allow_patterns for path in hub.glob(pattern)]
        if dry_run:
            return [SimpleNamespace(file_size=path.stat().st_size) for path in files]
        return [shutil.copy(path, cache) for path in files] and cache

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: shutil.copy(hub / name, cache))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda _, name: str(cache / name))
    first = mt("translate", "hf:some/model", "--to", "de", stdin="A dog.\n")
    megabytes = sum(path.stat().st_size for path in cache.iterdir()) / 1e6
    assert f"Downloading some/model: {megabytes:.0f} MB" in first.err and not (cache / "pytorch_model.bin").exists()
    shutil.rmtree(hub)
    assert mt("translate", "hf:some/model", "--to", "de", stdin="A dog.\n").out == first.out


@pytest.mark.parametrize("text", ["Der: {a}.", "Der {b}Hund{c}: {a}.", "Der Hund {a}"])
def test_a_mark_gains_no_space_beside_a_sign(built, text):
    tokenizer = open_model(built("t5")).tokenizer
    marked = text.format(a=marks.ALONE[0], b=marks.OPENING[0], c=marks.CLOSING[0])
    assert tokenizer.decode(tokenizer.encode([marked])[0]) == marked
