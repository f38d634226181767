import json

import numpy as np
import onnx
import onnxruntime
import pytest
import tokenizers
import torch
from hypothesis import given
from hypothesis import strategies as st

from mt.config.data import NormalizationConfig
from mt.engines.opening import open_model
from mt.engines.torch_engine import load_model
from mt.export import page
from mt.export.tokenizer_json import tokenizer_json
from mt.model.packing import Packed
from mt.text.normalization import respelled
from scripts.benchmarks.browser import hosted
from tests import families
from tests.published.test_opus_mt import marian  # noqa: F401
from tests.toys import ARCHITECTURES, CPU, toy_tokenizer, untrained_folder


@pytest.mark.usefixtures("without_runtime")
@pytest.mark.parametrize("choices", ARCHITECTURES)
def test_every_architecture_gives_torchs_logits_for_a_padded_batch_in_two_steps(mt, tmp_path, choices):
    folder = untrained_folder(tmp_path / "model", **choices)
    mt("export", folder, "--format", "onnx", "--quantization", "fp32", "--out", tmp_path / "out", "--threads", 1)
    sources, targets = [[400, 401, 402, 403, 2], [404, 2]], np.array([[1, 410, 411, 412], [1, 413, 414, 415]])
    model = load_model(open_model(folder))
    with torch.no_grad():
        expected = model.logits(model(Packed.of(sources, CPU), Packed.of(targets.tolist(), CPU))).view(2, 4, -1)

    encoder, decoder = (
        onnxruntime.InferenceSession(tmp_path / f"out/onnx/{name}.onnx")
        for name in ("encoder_model", "decoder_model_merged")
    )
    mask = [[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]]
    (memory,) = encoder.run(None, {"input_ids": [sources[0], [404, 2, 1, 1, 1]], "attention_mask": mask})
    caches = {each.name: np.zeros((2, 2, 0, 8), np.float32) for each in decoder.get_inputs() if "past" in each.name}
    for step in (slice(0, 2), slice(2, 4)):
        inputs = {"input_ids": targets[:, step], "encoder_hidden_states": memory, "encoder_attention_mask": mask}
        names = [name.replace("past_key_values", "present") for name in caches]
        logits, *present = decoder.run(["logits", *names], inputs | caches)
        caches = dict(zip(caches, present, strict=True))
        np.testing.assert_allclose(logits, expected[:, step], atol=1e-4)


@pytest.mark.usefixtures("without_runtime")
@pytest.mark.parametrize(("quantization", "size"), [("int8", 1), ("fp16", 2)])
def test_a_graph_holds_the_embeddings_once_and_rounded(mt, trained, tmp_path, quantization, size):
    mt("export", trained, "--format", "onnx", "--quantization", quantization, "--out", tmp_path / "out", "--threads", 1)
    shape = [len(open_model(trained).tokenizer), 64]
    found = [
        [len(each.raw_data) for each in onnx.load(path).graph.initializer if sorted(each.dims) == sorted(shape)]
        for path in (tmp_path / "out").glob("onnx/*")
    ]
    assert found == [[size * shape[0] * shape[1]]] * 2
    assert not list((tmp_path / "out").rglob("*.npy"))  # the hashes of training sources are not for the public
    assert "is an export for ONNX" in mt("translate", tmp_path / "out", expect=2).err


@pytest.mark.usefixtures("without_runtime")
@pytest.mark.parametrize(("format", "out"), [("onnx", "site"), ("argos", "a.argosmodel")])
def test_an_opus_mt_model_exports_to_the_same_probabilities(mt, marian, tmp_path, format, out):  # noqa: F811
    said = mt("export", marian, "--format", format, "--quantization", "fp32", "--out", tmp_path / out, "--threads", 1)
    assert "by 0.0000" in said.out


@pytest.mark.usefixtures("without_runtime")
def test_the_page_of_a_model_without_codes_does_not_offer_any_language(mt, tmp_path):
    model = untrained_folder(tmp_path / "model", "und")
    mt("export", model, "--format", "onnx", "--quantization", "fp32", "--out", tmp_path / "out", "--threads", 1)
    assert "→ Unknown language</option>" in (tmp_path / "out/index.html").read_text("utf-8")


@pytest.fixture(scope="module")
def converted():
    normalization = NormalizationConfig(nfc=True, characters={"’": "'", "a": "b", "b": "a", "ng": "ŋ", "\u200b": ""})
    document = tokenizer_json(toy_tokenizer(), normalization, {})
    return normalization, tokenizers.Tokenizer.from_str(json.dumps(document))


@given(st.lists(st.sampled_from([*"The dog sees a cat. ’bngü\u0301\u200b狗😀", " Hund", "Katze"]), min_size=1))
def test_the_tokenizers_library_reads_the_tokenizer_as_mt_does(converted, parts):
    (normalization, theirs), text = converted, "x" + "".join(parts)
    regular = respelled(text, normalization)
    ids = theirs.encode(text).ids
    assert ids == [*toy_tokenizer().encode([regular])[0], toy_tokenizer().end] and theirs.decode(ids) == regular


@pytest.mark.parametrize(("name", "cause"), [("missing.tgz", "HTTPError"), ("other.tgz", "another checksum")])
def test_a_failed_download_is_one_message_and_leaves_nothing(mt, untrained, tmp_path, monkeypatch, name, cause):
    (tmp_path / "other.tgz").write_bytes(b"other")
    with hosted(tmp_path) as url:
        monkeypatch.setattr(page, "RELEASES", [(url + name, "0" * 64, {})])
        message = mt("export", untrained, "--format", "onnx", "--out", tmp_path / "out", expect=1).err
    assert url + name in message and cause in message and len(message.splitlines()) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["other.tgz"]


@pytest.mark.parametrize(("format", "out"), [("onnx", "site"), ("argos", "a.argosmodel")])
def test_a_model_that_runs_in_transformers_is_refused(mt, tmp_path, format, out):
    model = families.build(tmp_path, "m2m100")
    languages = ("--source-lang", "en", "--to", "de") if format == "argos" else ()
    message = mt("export", model, "--format", format, *languages, "--out", tmp_path / out, expect=2).err
    assert ("cannot tokenise" if format == "argos" else "graphs only for") in message and not (tmp_path / out).exists()
