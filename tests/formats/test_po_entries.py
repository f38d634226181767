"""The oracle is polib, which writes the catalogues."""

from pathlib import Path

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.formats.document import File
from mt.formats.po_entries import parse

texts = st.lists(st.sampled_from(["dog", " ", '"', "\\", "\n", "\t", "#~ ", "msgid", "é"]), min_size=1).map("".join)


@given(st.lists(st.tuples(st.none() | texts, texts, texts, st.booleans()), max_size=4))
def test_entries_are_read_as_they_were_written(rows):
    catalogue = polib.POFile(wrapwidth=30)
    rows.sort(key=lambda row: row[-1])  # polib writes the obsolete ones last
    for context, source, target, obsolete in rows:
        catalogue.append(polib.POEntry(msgctxt=context, msgid=source, msgstr=target, obsolete=obsolete))
    _, (_, *entries), errors = parse(File(Path("a.po"), str(catalogue).encode()))
    assert [(each.msgctxt, each.msgid, each.msgstrs[0], each.obsolete) for each in entries] == rows and not errors


@pytest.mark.parametrize("fault", ['msgstr "a "b"', 'msgstr "a', 'msgtsr "a"'])
def test_a_bad_entry_is_named_by_its_line_and_costs_no_other(fault):
    text = f'msgid "a"\nmsgstr ""\n\n# note\nmsgid "b"\n{fault}\n\nmsgid "c"\nmsgstr ""'
    _, entries, errors = parse(File(Path("a.po"), text.encode()))
    assert [entry.msgid for entry in entries] == ["a", "c"]
    assert [error.cause for error in errors.values()] == ["a.po, line 6: not valid PO syntax."]
