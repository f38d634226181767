import json
import shutil
import zipfile

import ctranslate2
import pytest
import sentencepiece

from mt import Translator, languages
from mt.config.loading import revise
from mt.storage.model_folder import read_metadata, write_metadata
from tests.toys import ROOT, toy_lines

MULTILINGUAL = ROOT / "tests/stored/format-1/multilingual"


def installed(mt, model, folder, *options):
    """The package's metadata, and a function that calls the model as Argos Translate does."""
    out = folder / "a.argosmodel"
    mt("export", model, "--format", "argos", "--quantization", "fp32", "--out", out, "--threads", 1, *options)
    zipfile.ZipFile(out).extractall(folder / "packages")
    (package,) = (folder / "packages").iterdir()
    pieces = sentencepiece.SentencePieceProcessor(str(package / "sentencepiece.model"))
    translator = ctranslate2.Translator(str(package / "model"), intra_threads=1)

    def translate(lines):
        results = translator.translate_batch(pieces.encode(lines, out_type=str), beam_size=4, length_penalty=0.2)
        return [pieces.decode_pieces(result.hypotheses[0]) for result in results]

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
    assert translate(lines) == Translator.load(MULTILINGUAL, raw=True, beam=4, length_penalty=0.2).translate(
        lines, to=to
    )
    assert (metadata["from_code"], metadata["from_name"], metadata["to_code"]) == ("en", "English", code)


def test_the_package_respells_as_the_model_does_and_is_not_overwritten(mt, trained, tmp_path):
    model = changed(trained / "model", tmp_path, normalization={"characters": {"ø": "o", "*": ""}})
    _, translate = installed(mt, model, tmp_path)
    assert translate(["The døg sees a c*at."]) == ["Der Hund sieht eine Katze."]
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


def test_codes_are_those_of_argos():
    codes = {"zh-TW": "zt", "zh-Hant": "zt", "zh_CN": "zh", "pt-BR": "pb", "pt": "pt", "de-CH": "de", "hch": "hch"}
    assert {code: languages.for_argos(code) for code in codes} == codes
