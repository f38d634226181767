import ast
import pickle
import re

import pytest

import mt as package
from mt.errors import UserError
from tests.toys import ROOT, TOY, toy_flags


def test_a_setting_is_named_as_the_flag_or_the_key_that_the_user_has(mt, tmp_path):
    with pytest.raises(ValueError, match="with `out`"):
        package.train(source=TOY / "train.en", target=TOY / "train.de")
    assert "with --out" in mt("train", *toy_flags(), expect=2).err
    uneven = "--set", "model.width=30", "--set", "model.heads=4", "--out", tmp_path / "run"
    assert "model.width should be" in mt("train", *toy_flags(), *uneven, expect=2).err


def test_a_users_text_stays_text_and_an_error_crosses_processes():
    error = pickle.loads(pickle.dumps(UserError("$out is bad.", "Give $path to $out.", path="$HOME/$out")))
    assert str(error) == "$out is bad.\nGive $HOME/$out to `out`." and error.settings == ["out"]


def test_no_error_below_the_command_line_names_a_flag():
    calls = [
        ast.unparse(node)
        for path in ROOT.glob("mt/**/*.py")
        if path.parent.name != "cli"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Raise)
    ]
    assert len(calls) > 50 and [call for call in calls if re.search(r"\s--[a-z]", call)] == []
