"""A file whose label names no script is in the language's usual one, if its text goes into the output."""

import pytest

from mt.errors import UserError
from mt.formats.spreadsheets import find_header
from mt.formats.tables import Row
from mt.languages import Direction
from mt.memory.resources import Resources
from tests.toys import write

FILES = {
    "m.tsv": "en\tCODE\nDog\tX",
    "m.po": 'msgid ""\nmsgstr "Language: CODE\\n"\n\nmsgid "Dog"\nmsgstr "X"',
    "m.tmx": '<tmx><header srclang="en"/><body><tu><tuv xml:lang="en"><seg>Dog</seg></tuv>'
    '<tuv xml:lang="CODE"><seg>X</seg></tuv></tu></body></tmx>',
    "folder/CODE.tsv": "Dog\tX",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("label", "right", "wrong"), [("sr", "sr-RS", "sr@latin"), ("zh", "zh-CN", "zh-TW")])
def test_a_memory_does_not_serve_for_another_script(tmp_path, name, label, right, wrong):
    (tmp_path / "folder").mkdir()
    write(tmp_path / name.replace("CODE", label), FILES[name].replace("CODE", label))
    resources = Resources(memories=[tmp_path / name.partition("/")[0]])
    resources.for_direction(Direction("en", right))
    with pytest.raises(UserError):
        resources.for_direction(Direction("en", wrong))


def test_a_vague_label_serves_for_the_sources(tmp_path):
    Resources(memories=[write(tmp_path / "m.tsv", "zh\ten", "貓\tCat")]).for_direction(Direction("zh-TW", "en"))
    assert find_header([Row(1, ["Chinese", "English"])], Direction("zh-TW", "en"), "a.csv")[1:3] == (0, 1)
