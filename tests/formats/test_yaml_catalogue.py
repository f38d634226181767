import re

import pytest
import yaml

from tests.toys import write

RAILS = """\
# A café's note
---
en:
  base: &base
    open: «Open the file»  # a comment
    hello: '«Hello» %{name}, «it»''«s me»'
  other:
    <<: *base
    close: &close "«Close» <b>%{what}</b>"
    again: *close
  help: |  # lines
    «A dog runs.»

    «A cat sits.»
  folded: >-
    «A cow eats.»

    «A hen lays.»
  date:
    order: [year, month, day]
    day_names: [~, «Sunday», «Monday»]
    formats: {long: "%B %d, %Y", empty: ""}
  precision: 2
  strip: false
  symbol: :day
  nothing:
"""
HUGO = """\
home:
  other: «Home»
read:
  description: a note
  one: «One minute»
  other: "{{ .Count }} «minutes for» {{ .Name }}"
plain: «A dog»
"""


def test_a_rails_catalogue_changes_only_in_its_texts_and_its_locale(rot13):
    rot13.check("en.yml", RAILS, RAILS.replace("\nen:", "\npt-BR:"), to="pt_BR")


def test_norwegians_key_is_no_truth_value(rot13, tmp_path):
    assert yaml.safe_load(rot13(write(tmp_path / "a.yml", "en:", "  a: Ab"), to="no")) == {"no": {"a": "No"}}


@pytest.mark.parametrize("marked", [HUGO, "- id: home\n  translation: «Home»\n", "to:\n  other: «To»\n"])
def test_a_hugo_catalogue_keeps_its_ids_and_notes(rot13, marked):
    rot13.check("en.yaml", marked)


@pytest.mark.parametrize("flow", [False, True])
@pytest.mark.parametrize(
    ("language", "forms"),
    [("ru", dict.fromkeys(["one", "few", "many", "other"], "%{count} qbtf")), ("ja", {"other": "%{count} qbtf"})],
)
def test_a_plural_gets_the_forms_of_the_language(rot13, tmp_path, language, forms, flow):
    messages = {"en": {"dogs": {"one": "a dog", "other": "%{count} dogs"}, "kind": {"other": "cat"}}}
    source = write(tmp_path / "a.yml", yaml.safe_dump(messages, default_flow_style=flow))
    assert yaml.safe_load(rot13(source, to=language)) == {language: {"dogs": forms, "kind": {"other": "png"}}}


def test_a_translators_texts_quotes_and_numbers_stay(rot13, tmp_path):
    write(tmp_path / "out.yml", "de:", '  a: "Hund"', "  precision: 3", "  date: {order: [day]}")
    source = write(tmp_path / "a.yml", "en:", "  a: dog", "  b: cat", "  precision: 2", "  date: {order: [year]}")
    assert rot13(source) == 'de:\n  a: "Hund"\n  b: png\n  precision: 3\n  date: {order: [day]}\n'


def test_a_translators_delimiter_stays_where_the_source_has_none(rot13, tmp_path):
    write(tmp_path / "out.yml", "de:", '  number: {delimiter: "."}', '  a: ""')
    source = write(tmp_path / "a.yml", "en:", '  number: {delimiter: ""}', "  a: dog")
    assert rot13(source) == 'de:\n  number: {delimiter: "."}\n  a: qbt\n'


def test_two_catalogues_are_a_corpus_by_key(mt, tmp_path):
    source = write(tmp_path / "en.yml", "en:", "  a: A dog runs.", "  b: A cat sits.")
    target = write(tmp_path / "de.yml", "de:", "  b: Eine Katze sitzt.")
    mt("data", "--source", source, "--target", target, "--out", tmp_path / "kept.tsv")
    assert (tmp_path / "kept.tsv").read_text() == "A cat sits.\tEine Katze sitzt.\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("en:\n  a: b\n c: d", "line 3: not valid YAML"),
        ("a: " + "[" * 500, "line 1: .* nested too deeply"),
        ("en:\n  a: b\nfr:\n  a: c", "holds en, fr"),
        ("fr:\n  a: b", "declares fr"),
        ("A dog runs.", "no catalogue"),
    ],
    ids=lambda value: value[:8],
)
def test_what_is_no_catalogue_of_the_source_language_is_refused(rot13, tmp_path, text, words):
    assert not rot13(write(tmp_path / "a.yml", text), expect=2).exists() and re.search(words, rot13.err)
