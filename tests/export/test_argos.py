import json
import shutil
import zipfile
from itertools import pairwise

import ctranslate2
import numpy as np
import onnxruntime
import pytest
import sentencepiece

from mt import Translator, languages
from mt.config.loading import revise
from mt.export.argos_splitter import splitter_graph
from mt.storage.model_folder import read_metadata, write_metadata
from tests.toys import ROOT, toy_lines

MULTILINGUAL = ROOT / "tests/stored/format-1/multilingual"


def split(graph, text):
    """As MiniSBD calls its models."""
    session = onnxruntime.InferenceSession(graph)
    metadata = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    ids = metadata["vocab"]["_unit2id"]
    units = [ids.get(unit, ids["<UNK>"]) for unit in [*text, "<PAD>"]]
    features = np.zeros((1, len(units), len(metadata["config"]["feat_funcs"])), np.float32)
    labels = session.run(None, {"units": [units], "features": features})[0][0, : len(text) - 1].argmax(1)
    return [text[start:end].strip() for start, end in pairwise([0, *np.flatnonzero(labels == 2) + 1, None])]


def installed(mt, model, folder, *options):
    """The package's metadata, and a function that calls the model as Argos Translate does."""
    out = folder / "a.argosmodel"
    mt("export", model, "--format", "argos", "--quantization", "fp32", "--out", out, "--threads", 1, *options)
    zipfile.ZipFile(out).extractall(folder / "packages")
    (package,) = (folder / "packages").iterdir()
    pieces = sentencepiece.SentencePieceProcessor(str(package / "sentencepiece.model"))
    translator = ctranslate2.Translator(str(package / "model"), intra_threads=1)
    (splitter,) = package.glob("minisbd/*.onnx")

    def translate(line):
        sentences = pieces.encode(split(splitter, line), out_type=str)
        results = translator.translate_batch(sentences, beam_size=4, length_penalty=0.2)
        return pieces.decode_pieces([piece for result in results for piece in result.hypotheses[0]])

    assert (package / "README.md").is_file() and not list(package.rglob("*.npy"))
    return json.loads((package / "metadata.json").read_bytes()), translate


def changed(model, folder, **changes):
    copy = shutil.copytree(model, folder / "model")
    write_metadata(copy, revise(read_metadata(copy), changes))
    return copy


@pytest.mark.parametrize(("to", "code"), [("de", "de"), ("zh-TW", "zt")])
def test_each_target_of_a_multilingual_model_makes_a_package(mt, tmp_path, to, code):
    metadata, translate = installed(mt, MULTILINGUAL, tmp_path, "--to", to)
    lines = toy_lines("test.en")[:20]
    original = Translator.load(MULTILINGUAL, raw=True, beam=4, length_penalty=0.2)
    assert list(map(translate, lines)) == original.translate(lines, to=to)
    assert (metadata["from_code"], metadata["from_name"], metadata["to_code"]) == ("en", "English", code)


def test_the_package_respells_and_splits_as_the_model_does_and_is_not_overwritten(mt, trained, tmp_path):
    normalization = {"characters": {"ø": "o", "*": "", "|": "."}}
    model = changed(trained / "model", tmp_path, normalization=normalization, spelling={"en": {"stops": ["|"]}})
    _, translate = installed(mt, model, tmp_path)
    assert translate("The døg sees a c*at| The dog sees a cat.") == " ".join(["Der Hund sieht eine Katze."] * 2)
    assert (
        "already exists" in mt("export", model, "--format", "argos", "--out", tmp_path / "a.argosmodel", expect=2).err
    )


@pytest.mark.parametrize(
    ("changes", "name", "words"),
    [
        ({"directions": [("en", "de"), ("en", "fr")]}, "a.argosmodel", "with --to"),
        ({"directions": [("en", "de"), ("fr", "de")]}, "a.argosmodel", "Give --source-lang"),
        ({"directions": [("en-US", "en-GB")]}, "a.argosmodel", "both languages are en"),
        ({"spelling": {"de": {"letters": "_"}}}, "a.argosmodel", "a space for _"),
        ({}, "a.zip", "end in .argosmodel"),
    ],
)
def test_what_cannot_work_there_is_refused(mt, untrained, tmp_path, changes, name, words):
    model = changed(untrained, tmp_path, **changes)
    assert words in mt("export", model, "--format", "argos", "--out", tmp_path / name, expect=2).err
    assert list(tmp_path.iterdir()) == [model]


@pytest.fixture(scope="module")
def splitter():
    return splitter_graph("ძაღლიკტü", ["::", "+"])


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mrs. Smith met J. Doe at a.com?x=1 on 3. Mai.", 'He said "Go."', '"Why?" he asked.', "It is 3.5 etc. über."],
        ["the dog sleeps.", "why?!", "nobody knows"],
        ["ឆ្កែ។", "「狗。」", "कुत्ता है।", "ውሻ::", "ძაღლი.", "კატა."],
        ["One plus one is 1+1+", "Yes"],
    ],
)
def test_the_splitter_finds_the_sentences_of_any_script(splitter, sentences):
    assert split(splitter, " ".join(sentences)) == sentences


def test_codes_are_those_of_argos():
    codes = {"zh-TW": "zt", "zh-Hant": "zt", "zh_CN": "zh", "pt-BR": "pb", "pt": "pt", "de-CH": "de", "hch": "hch"}
    assert {code: languages.for_argos(code) for code in codes} == codes
