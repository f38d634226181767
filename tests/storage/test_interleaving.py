"""Edits, reruns, a second command and kills, in any order. No text that a person wrote is ever lost."""

import gc
import itertools
import os
import random
import re
import signal
import sys

import pytest

from mt.config.sections import DecodingConfig
from mt.engines.opening import open_folder
from mt.formats.suffixes import FORMATS, by_suffix
from mt.localise.document import Options, translate_document
from mt.translator.translator import Translator
from tests.toys import Echo

WORDS = ["dog", "cat", "man", "child", "book", "park", "car", "friend"]
KINDS = {
    "catalogue": (".po", "", 'msgid "the {0}"\nmsgstr ""\n\n'),
    "keys": (".properties", "", "{0} = the {0}\n"),
    "table": (".csv", "en,de\n", "the {0},\n"),
    "document": (".md", "", "the {0}\n\n"),
}
FILE_EVENTS = {"open", "os.mkdir", "os.rename", "os.remove", "os.chmod", "fcntl.flock"}


def translate(translator, source, output):
    translate_document(translator, FORMATS[by_suffix(source)].document, source, output, Options())


def start(translator, source, output, pause_at=None):
    """A command in a process of its own, which stops itself before the file operation of that number."""
    if pid := os.fork():
        return pid
    code, operations = 1, itertools.count()

    def pause(event, arguments):
        is_ours = event in FILE_EVENTS and (event == "fcntl.flock" or str(output.parent) in str(arguments[0]))
        if is_ours and next(operations) == pause_at:
            if event == "os.rename" and not str(arguments[1]).endswith(".mt"):
                os._exit(0)  # as a kill, since no file system can check a file and replace it in one step
            os.kill(os.getpid(), signal.SIGSTOP)

    try:
        gc.disable()  # it would touch, and so copy, all the memory of the tests
        sys.addaudithook(pause)
        translate(translator, source, output)
        code = 0
    finally:
        os._exit(code)


def succeeds(pid):
    return os.waitpid(pid, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("seed", range(int(os.environ.get("MT_TEST_SEEDS", 1))))
@pytest.mark.parametrize(
    ("kind", "in_place"), [*((kind, False) for kind in KINDS), ("catalogue", True), ("table", True)]
)
def test_no_text_that_a_person_wrote_is_lost(untrained, tmp_path, kind, in_place, seed):
    model = open_folder(untrained)
    translator = Translator(Echo(model.tokenizer), model.metadata, model.tokenizer, DecodingConfig())
    chance, (suffix, head, entry) = random.Random(f"{kind}{in_place}{seed}"), KINDS[kind]
    source = tmp_path / f"in{suffix}"
    output = source if in_place else tmp_path / f"out{suffix}"
    by_hand, new_words = [], (f"{word} {number}" for number in itertools.count() for word in WORDS)

    def save(path, text):
        """As one of two kinds of editor."""
        if chance.random() < 0.5:
            path.write_text(text)
        else:
            (tmp_path / "saving").write_text(text)
            (tmp_path / "saving").replace(path)

    def change_source():
        if in_place:
            save(source, (source.read_text() if source.exists() else head) + entry.format(next(new_words)))
        else:
            save(source, head + "".join(map(entry.format, chance.sample(WORDS, 6))))

    def correct():
        text = output.read_text() if output.exists() else ""
        if found := list(re.finditer(r"THE [A-Z]+", text)):
            place = chance.choice(found)
            by_hand.append(f"von Hand {len(by_hand)}.")
            save(output, text[: place.start()] + by_hand[-1] + text[place.end() :])

    change_source()
    translate(translator, source, output)  # here, so that each later process finds all loaded
    for _ in range(10):
        chance.choice([correct, change_source])()
        first, second = start(translator, source, output, pause_at=chance.randrange(35)), None
        status = os.waitpid(first, os.WUNTRACED)[1]
        if os.WIFSTOPPED(status):
            for action in chance.sample([correct, correct, change_source], 2):
                action()
            if chance.random() < 0.5:
                second = start(translator, source, output)
            is_killed = chance.random() < 0.4
            os.kill(first, signal.SIGKILL if is_killed else signal.SIGCONT)
            assert succeeds(first) or is_killed
            assert not second or succeeds(second)
        else:
            assert status == 0
        texts = [path.read_text() for path in (output, *tmp_path.glob(".*~"))]
        assert [each for each in by_hand if not any(each in text for text in texts)] == []
        assert not in_place or len(texts) == 1

    assert succeeds(start(translator, source, output))
    assert by_hand and not list(tmp_path.glob(".partial-*"))
