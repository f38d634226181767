"""Rare spellings that gettext and browsers accept."""

from pathlib import Path

import pytest

from mt.formats.document import File
from mt.formats.po_entries import parse
from mt.markup.syntaxes.html import tags_of

LIVE, NEXT = 'msgid "a"\nmsgstr "b"\n', '\nmsgid "c"\nmsgstr "d"\n'


@pytest.mark.parametrize("stray", ['#~ msgstr "old"\n', '\n#~ msgid "gone"\n', '#~ "more"\n'])
@pytest.mark.parametrize("after", ["", NEXT])
def test_part_of_an_obsolete_entry_is_a_comment(stray, after):
    _, entries, errors = parse(File(Path("a.po"), (LIVE + stray + after).encode(), "utf-8"))
    assert [entry.msgstrs[0] for entry in entries] == ["b", "d"][: 1 + bool(after)] and not errors


@pytest.mark.parametrize("comment", ["<!-->", "<!--->", "<!-- a --!>", "<!-- a -- > <b> -->"])
def test_a_comment_ends_where_a_browser_ends_it(comment):
    assert [tag.text for tag in tags_of(comment + "<p>x</p>")] == [comment, "<p>", "</p>"]
