"""A file declares the variety that was asked for, although the model knows only the language."""

import pytest

from tests.toys import write

XLIFF = (
    '<xliff version="1.2"><file source-language="en"><body>'
    '<trans-unit id="1"><source>A dog.</source></trans-unit></body></file></xliff>'
)


@pytest.mark.parametrize(
    ("suffix", "content", "declared"),
    [
        ("arb", '{"@@locale": "en", "dog": "A dog."}', '"@@locale": "de_CH"'),
        ("po", 'msgid "A dog."\nmsgstr ""', "Language: de_CH"),
        ("xlf", XLIFF, 'target-language="de-CH"'),
    ],
)
def test_the_variety_comes_from_the_request_or_the_outputs_name(mt, untrained, tmp_path, suffix, content, declared):
    memory = write(tmp_path / "m.tsv", "A dog.\tEin Hund.")
    command = "translate", untrained, "--memory", memory, "-i", write(tmp_path / f"app.{suffix}", content)
    assert declared in mt(*command, "--to", "de-CH").out
    for _ in range(2):
        mt(*command, "-o", output := tmp_path / f"app_de_CH.{suffix}")
        assert declared in output.read_text("utf-8") and "Ein Hund." in output.read_text("utf-8")
