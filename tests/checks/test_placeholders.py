"""A translation is broken if a program could not fill it in, and not because a translator has done the job."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.checks.codes import placeholder_fault
from mt.formats.document import File
from mt.formats.format_strings import syntax_by_flags
from mt.formats.po import PoDocument
from mt.languages import Direction
from mt.markup.segments import PLAIN
from tests.toys import real_data


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("%s has %d", "%2$d hat %1$s"),
        ("%-10s %5.1f%%", "%s %.2f %%"),
        ("100% done", "%100 tamam"),
        ("{{ name }} and <b>{x}</b>", "{x}, {x} und {{name}}"),
        ("%m/%d/%Y", "%d. %B"),
        ("%.*s of %s", "%3$s von %2$.*1$s"),
        ("{0,number} days", "{0} Tage"),
        ("{n, plural, one {a dog of {who}} other {# dogs of {who}}}", "{who}的{n}只狗"),
        ("See https://example.org/en", "Siehe https://example.org/de"),
    ],
)
def test_what_translators_rightly_do_passes(source, translation):
    assert placeholder_fault(source, translation, PLAIN, False) is None


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("%s has %d", "%d hat %s"),
        ("%s", "%s und %s"),
        ("Hello %(name)s", "Hallo %(Name)s"),
        ("In %(days)s.", "In %(days) ab."),
        ("Hello {name}", "Hallo {name"),
        ("Hello %{name}", "Hallo %{name} %{x}"),
        ("{n, plural, one {# dog} other {# dogs}}", "{zahl, plural, one {# Hund} other {# Hunde}}"),
    ],
)
def test_what_would_fail_in_a_program_does_not(source, translation):
    assert placeholder_fault(source, translation, PLAIN, False)


def test_only_a_plural_form_may_say_its_count_in_words():
    assert [bool(placeholder_fault("%d dog", "ein Hund", PLAIN, each)) for each in (True, False)] == [False, True]


@given(*[st.lists(st.sampled_from(["%s", "%d", "Wort", "%%"]), max_size=4).map(" ".join)] * 2)
def test_a_translation_is_broken_exactly_if_it_takes_other_arguments(source, translation):
    def takes(text):
        return [word for word in text.split() if word in ("%s", "%d")]

    source = f"%s {source}"
    fault = placeholder_fault(source, translation, syntax_by_flags(["python-format"], source), False)
    assert bool(fault) == (takes(source) != takes(translation))


@pytest.mark.parametrize(
    "name", ["l10n-files/django-es.po", "l10n-files/nautilus-af.po", "debian-en-de/new-apps/okular--1-okular.po"]
)
def test_no_translation_of_a_real_catalogue_is_broken(name):
    units = PoDocument(File.read(real_data(f"corpora/{name}")), Direction("en", "de")).units
    sound = [unit for unit in units if unit.target and not unit.fuzzy]
    assert sound and not [u.source for u in sound if placeholder_fault(u.source, u.target, u.syntax, u.is_plural_form)]
