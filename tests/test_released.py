"""A program that was written against a release keeps working. Never edit a release's record: add the next one."""

import json

import pytest

from tests.surface import surface
from tests.toys import ROOT


def test_all_that_a_release_offered_is_still_there(mt, tmp_path):
    pytest.importorskip("uvicorn", reason="the routes need the serve extra")
    today = surface(lambda *arguments: mt(*arguments).out, tmp_path)
    releases = {path.stem: json.loads(path.read_bytes()) for path in ROOT.glob("tests/released/*.json")}
    gone = [
        f"{release}, {part}: {name}"
        for release, parts in releases.items()
        for part, names in parts.items()
        for name in names
        if name not in today[part]
    ]
    assert releases and gone == []
