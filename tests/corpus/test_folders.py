import json

import pytest

from tests.corpus.catalogues import DE, EN, gettext_file, kept, summary
from tests.toys import MINUTE, real_data, write

PAIRS = list(zip(EN, DE, strict=True))


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    gettext_file(root / "app/po/de.po", "de", PAIRS[:10])
    gettext_file(root / "app/po/de.mo", "de", [(EN[0], "veraltet")])
    gettext_file(root / "app/po/fr.po", "fr", [(EN[0], "Le chien.")])
    gettext_file(root / "app/po/unnamed.po", "", [(EN[0], "Il cane.")])
    gettext_file(root / "app/po/zz_empty.po", "de", [])
    gettext_file(root / "lib/de/LC_MESSAGES/lib.mo", "", PAIRS[10:20], "iso-8859-1")
    gettext_file(root / "lib/es/LC_MESSAGES/lib.mo", "", [(EN[0], "El perro.")])
    gettext_file(root / "tool/tool.po", "de_DE", PAIRS[20:30])
    gettext_file(root / "tool/swiss.po", "de_CH", [(EN[0], "Grüezi.")])
    gettext_file(root / ".git/de.po", "de", [(EN[0], "versteckt")])
    write(root / "web.tsv", "en\tde", *map("\t".join, PAIRS[30:40]))
    write(root / "web-nl.tsv", "en\tnl", f"{EN[0]}\tDe hond.")
    write(root / "README.txt", "Read\tme")
    return root


def test_a_folder_gives_the_files_of_one_language_and_counts_the_others(mt, project):
    arguments = "--corpus", project, "--source-lang", "en", "--target-lang", "de"
    assert sorted(kept(mt, *arguments)) == sorted(PAIRS[:40])
    passed_over = summary(mt, *arguments)["passed_over"]
    assert {name.removeprefix(f"{project}/"): reason for name, reason in passed_over.items()} == {
        **dict.fromkeys(["app/po/fr.po", "lib/es/LC_MESSAGES/lib.mo", "tool/swiss.po", "web-nl.tsv"], "other_language"),
        "app/po/unnamed.po": "no_language",
        "app/po/de.mo": "compiled",
        "README.txt": "other_kind",
    }
    assert "4 in other languages" in mt("data", *arguments).out


def test_a_folder_can_be_read_backwards(mt, project):
    found = kept(mt, "--corpus", project, "--source-lang", "de", "--target-lang", "en")
    any_german = [*PAIRS[:40], (EN[0], "Grüezi.")]  # only the targets must be of one variety
    assert sorted(found) == sorted((target, source) for source, target in any_german)


def test_a_folder_of_several_languages_needs_a_choice_and_one_without_the_language_says_so(mt, project):
    assert "Choose one with --target-lang" in mt("data", "--corpus", project, expect=2).err
    assert "in other languages" in mt("data", "--corpus", project, "--target-lang", "ja", expect=2).err
    assert "matches no files" in mt("data", "--corpus", project / "*.tmx", expect=2).err


def test_a_folder_a_pattern_and_what_a_shell_makes_of_it_agree(mt, tmp_path):
    files = [gettext_file(tmp_path / f"po/[{n}].po", "de", PAIRS[10 * n : 10 * n + 10]) for n in range(3)]
    config = write(tmp_path / "settings", "data: {source_lang: en}")
    for given in ([tmp_path / "po"], [tmp_path / "**/*.po"], files):
        assert kept(mt, "--corpus", *given, config) == PAIRS[:30]


def test_a_memory_may_be_a_folder_or_a_pattern(mt, untrained, project):
    text = f"{EN[0]}\n{EN[15]}\n"
    for memory in (project, project / "**/*.[pm]o"):
        assert mt("translate", untrained, "--memory", memory, stdin=text).out == f"{DE[0]}\n{DE[15]}\n"


def test_the_three_applications_train_with_one_command(mt, tmp_path):
    folder = real_data("corpora/debian-en-de/new-apps")
    mt("train", "--corpus", folder, *MINUTE, "--steps", 1, "--out", tmp_path / "run")
    data = json.loads((tmp_path / "run/run.json").read_text("utf-8"))["data"]
    assert len(data["files"]) == 15 and data["counts"]["kept"] > 2000 and len(data["directions"]) == 1


CATALOGUES = {
    ("en.json", "de.json"): ('{"a": {"b": "It\'s red"}, "c": "New"}', '{"d": "Alt", "a": {"b": "Es ist rot"}}'),
    ("app_en.properties", "app_de.properties"): ("b=It's red\nc=New", "d=Alt\nb = Es ist rot"),
    ("en.lproj/a.strings", "de.lproj/a.strings"): ('"b"="It\'s red"; "c"="New";', '"d"="Alt"; "b"="Es ist rot";'),
    ("values-en/strings.xml", "values-de/strings.xml"): (
        '<resources><string name="b">It\\\'s red</string><string name="c">New</string></resources>',
        '<resources><string name="d">Alt</string><string name="b">Es ist rot</string></resources>',
    ),
    ("en.po", "de.po"): (
        'msgid "b"\nmsgstr "It\'s red"\n\nmsgid "c"\nmsgstr "New"',
        'msgid "d"\nmsgstr "Alt"\n\nmsgid "b"\nmsgstr "Es ist rot"',
    ),
}


@pytest.mark.parametrize("names", CATALOGUES, ids=lambda names: names[0])
def test_two_catalogues_pair_up_by_key(mt, tmp_path, names):
    for name, text in zip(names, CATALOGUES[names], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path / name, text)
    arguments = "--source", tmp_path / names[0], "--target", tmp_path / names[1]
    assert kept(mt, *arguments) == [("It's red", "Es ist rot")]
    found = summary(mt, *arguments)
    assert (found["dropped"], found["directions"]) == ({"obsolete": 1, "untranslated": 1}, [["en", "de"]])


def test_lists_pair_up_only_if_they_are_equally_long(mt, tmp_path):
    source = write(tmp_path / "en.json", '{"days": ["Monday", "Sunday"], "sizes": ["small", "medium", "large"]}')
    target = write(tmp_path / "de.json", '{"days": ["Montag", "Sonntag"], "sizes": ["klein", "groß"]}')
    assert kept(mt, "--source", source, "--target", target) == [("Monday", "Montag"), ("Sunday", "Sonntag")]
