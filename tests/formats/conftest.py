import codecs
import re

import pytest

from tests.toys import script_every_model, untrained_folder


@pytest.fixture
def rot13(mt, tmp_path, monkeypatch):
    """Translates a file with an engine that changes every word, so that the right output is known."""
    engine = script_every_model(monkeypatch, lambda text: codecs.encode(text, "rot13"))

    def run(path, *options, to="de", expect=0):
        model, run.out = tmp_path / f"model-{to}", tmp_path / f"out{path.suffix}"
        if not model.exists():
            untrained_folder(model, to, longest_source=200)
        run.err = mt("translate", model, "-i", path, "-o", run.out, *options, expect=expect).err
        run.seen = [text for texts in engine.searches for text in texts]
        return run.out.read_text("utf-8") if not expect and path.suffix != ".docx" else run.out

    def check(name, marked, expected=None, to="de"):
        """The phrases between « and » are translated, and nothing else changes, also in a second run."""
        path = tmp_path / name
        path.write_text(re.sub("[«»]", "", marked), "utf-8")
        right = re.sub("(?s)«(.*?)»", lambda phrase: codecs.encode(phrase[1], "rot13"), expected or marked)
        assert run(path, to=to) == right
        assert run(path, to=to) == right and "0 new texts" in run.err and "kept in" not in run.err

    run.check = check
    return run
