import bz2
import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.errors import UserError
from mt.files import MAX_LINE_CHARACTERS, read_lines
from mt.storage.atomic import atomic_file, atomic_folder, write_atomically

line = st.text(st.characters(codec="utf-8", exclude_characters="\n\0\ufeff")).map(lambda text: text.rstrip("\r"))


@given(
    lines=st.lists(line, min_size=1),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_only_a_line_feed_ends_a_line_however_the_file_was_saved(tmp_path_factory, lines, end, encoding):
    path = tmp_path_factory.mktemp("lines") / "text"
    path.write_bytes("".join(each + end for each in lines).encode(encoding))
    assert list(read_lines(path)) == lines


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", None)])
def test_compressed_files_are_read_and_truncated_ones_named(tmp_path, suffix, module):
    path, lines = tmp_path / f"text.{suffix}", [f"line {number}" for number in range(5000)]
    write_atomically(path, "\n".join(lines))
    assert module is None or module.decompress(path.read_bytes()).startswith(b"line 0\n")
    assert list(read_lines(path)) == lines
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="cannot be read"):
        list(read_lines(path))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("fine\nGrüße\n".encode("cp1252"), "line 2: .*\n.*`data.encoding`"),
        ("no mark\n".encode("utf-16-le"), "NUL byte.*\n.*`data.encoding`"),
        (b"one\rtwo\rthree\r", "carriage return"),
        (b"short\n" + b"x" * (MAX_LINE_CHARACTERS + 1), "line 2: longer than the limit"),
    ],
    ids=["cp1252", "utf-16", "cr", "long"],
)
def test_what_cannot_be_read_safely_names_its_cause(tmp_path, content, words):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(UserError, match=words):
        list(read_lines(tmp_path / "text"))


def test_a_named_encoding_is_used(tmp_path):
    (tmp_path / "text").write_bytes("你好\n".encode("big5"))
    assert list(read_lines(tmp_path / "text", "big5")) == ["你好"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_folder_takes_the_place_of_an_empty_one_even_where_renaming_cannot(tmp_path, monkeypatch):
    def as_on_windows(path, target):
        if target.exists():
            raise PermissionError(target)
        path.rename(target)

    monkeypatch.setattr(type(tmp_path), "replace", as_on_windows)
    (tmp_path / "out").mkdir()
    with atomic_folder(tmp_path / "out") as folder:
        (folder / "file").write_text("whole")
    assert (tmp_path / "out/file").read_text() == "whole"
