import os
import pty
import shutil
import subprocess
import sys
import termios

import pytest

from tests.toys import FEW_PAIRS, MINUTE, TOY, spawn, toy_flags, write

DOG, HUND = b"The dog sees a cat.\n", b"Der Hund sieht eine Katze.\n"


def test_only_a_torch_model_loads_torch(exported):
    scoring = "evaluate", "--ref", TOY / "test.de", "--hyp", TOY / "test.de"
    for arguments in (["--help"], scoring, ["data", *toy_flags()], ["translate", exported, "-i", TOY / "test.en"]):
        process = spawn(*arguments, command=[sys.executable, "-X", "importtime", "-m", "mt"])
        imported = {line.rpartition("|")[2].strip() for line in process.communicate()[1].decode().splitlines()}
        assert process.returncode == 0 and "typer" in imported and "torch" not in imported


def test_a_terminal_is_answered_line_by_line(exported):
    keyboard, terminal = pty.openpty()
    process = spawn("translate", exported, stdin=terminal)
    for _ in range(2):
        os.write(keyboard, DOG)
        assert process.stdout.readline() == HUND
    os.write(keyboard, b"\x04")
    assert process.communicate(timeout=60) == (b"", b"") and process.returncode == 0


def test_training_on_a_terminal_shows_a_bar(tmp_path):
    screen, terminal = pty.openpty()
    shown = b""
    process = spawn("train", *FEW_PAIRS, *MINUTE, "--steps", 30, "--out", tmp_path / "run", stderr=terminal)
    termios.tcsetwinsize(screen, (24, 120))
    while b"Validation at update 30" not in shown:
        shown += os.read(screen, 4096)
    assert process.communicate()[0] and b"100% |" in shown and b"tokens/s" in shown and "→".encode() in shown


def test_a_closed_pipe_ends_quietly(exported, tmp_path):
    (tmp_path / "long.en").write_bytes(DOG * 20_000)
    process = spawn("translate", exported, "--beam", 1, "-i", tmp_path / "long.en")
    assert process.stdout.readline() == HUND
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_output_is_utf_8_in_any_locale(exported):
    process = spawn(
        "translate", exported, stdin=subprocess.PIPE, env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    )
    assert process.communicate(b"A woman buys two books.")[0].decode() == "Eine Frau kauft zwei Bücher.\n"


def test_a_failed_translation_leaves_the_old_output(mt, trained, tmp_path):
    (tmp_path / "in.en").write_bytes((b"1" * 99 + b"\n") * 4000 + b"\xff\n")
    out = write(tmp_path / "out.de", "old")
    assert "line 4001" in mt("translate", trained, "-i", tmp_path / "in.en", "-o", out, expect=2).err
    assert out.read_text() == "old\n" and len(list(tmp_path.iterdir())) == 2
    assert "also an input" in mt("translate", trained, "-i", out, "-o", out, expect=2).err


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.yaml", b"title: something else", "not a model folder"),
        ("config.yaml", b"format: 99", "Upgrade mt"),
        ("model.safetensors", b"cut", "missing or damaged"),
        ("tokenizer.model", b"cut", "tokenizer.model is missing or damaged"),
    ],
)
def test_a_damaged_model_is_named(mt, trained, tmp_path, name, content, words):
    (shutil.copytree(trained / "model", tmp_path / "model") / name).write_bytes(content)
    assert words in mt("translate", tmp_path / "model", expect=2).err


def test_a_missing_extra_gives_the_install_command(mt, trained, exported, tmp_path, monkeypatch):
    monkeypatch.setattr("mt.errors.find_spec", lambda _: None)
    commands = {
        "serve": ["serve", trained],
        "ctranslate2": ["translate", exported],
        "huggingface": ["translate", "Helsinki-NLP/opus-mt-en-de"],
        "tensorboard": ["train", *toy_flags(), "--set", "training.tensorboard=true", "--out", tmp_path / "run"],
    }
    for extra, arguments in commands.items():
        assert f"pip install 'mt-trainer[{extra}]'" in mt(*arguments, expect=2).err
