"""The manual says what the product does."""

import csv
import json
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen
from xml.sax.saxutils import escape

import pytest
import typer.main
import yaml

from mt.cli.main import app
from mt.config.loading import build_config, read_yaml
from scripts import make_config_reference, make_toy_corpus
from tests.toys import ROOT, TOY, spawn, toy_lines, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL, PROJECTS = ROOT / "docs/tutorial.md", ROOT / "docs/projects.md"  # each has a test of its own
WITH_COMMANDS = [page for page in PAGES if "\nmt " in page.read_text("utf-8") and page not in (TUTORIAL, PROJECTS)]
# These need a network or a GPU, or never end. Their flags are still parsed.
NOT_RUN = re.compile(r"mt serve|--format onnx|configs/|Helsinki-NLP|runs/opus|hf:|runs/tuned")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def readers_files(trained, tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(TOY, "data")
    shutil.copytree(trained, "runs/en-de")
    for split in ("train", "test"):
        for language, toy in (("en", "en"), ("de", "de"), ("fr", "de")):
            shutil.copy(TOY / f"valid.{toy}", f"{split}.{language}")
    for name in ("test.hyp", "old.hyp"):
        shutil.copy("test.de", name)
    shutil.copy(TOY / "test.de", "monolingual.de")
    pairs = list(zip(toy_lines("valid.en"), toy_lines("valid.de"), strict=True))
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
    write(tmp_path / "memory.tmx", "<tmx><body>", *(unit.format(*map(escape, pair)) for pair in pairs), "</body></tmx>")
    with (tmp_path / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("English", "German"), *pairs])
    write(tmp_path / "terms.tsv", "dog\tKöter")
    write(tmp_path / "messages.pot", 'msgid "The dog sees a cat."', 'msgstr ""')
    write(tmp_path / "guide.md", "# The dog sees a cat.")
    write(tmp_path / "en.json", json.dumps({"title": "The dog sees a cat."}))


def run_briefly(mt, line):
    """As typed, but for two updates."""
    line = re.sub(r"--(time|steps|epochs) \S+", "--steps 2", line)
    redirected = dict(re.findall(r" ([<>]) (\S+)", line))
    words = shlex.split(re.sub(r" [<>] \S+", "", line), comments=True)[1:]
    if NOT_RUN.search(line):
        typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])
    else:
        printed = mt(*words, stdin=(TOY / "valid.en").read_text("utf-8") if "<" in redirected else "").out
        named = [Path(words[place + 1]) for place, word in enumerate(words) if word in ("-o", "--out")]
        written = named or [Path("report.html")] * (words[0] == "report")
        assert all(path.stat().st_size for path in written) if written else printed.strip()


@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda p: p.name)
def test_the_commands_and_programs_run(mt, page):
    commands = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("mt ")]
    assert commands
    for line in commands:
        run_briefly(mt, line)
    for program in blocks(page, "python"):
        exec(program, {})


def test_the_tutorial_ends_with_a_server_that_answers(mt, tmp_path, monkeypatch):
    """Its commands run in order, from the toy corpus alone. The server takes any free port."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(TOY, "data")
    lines = [line for block in blocks(TUTORIAL, "sh") for line in block.splitlines()]
    serve, curl = (line for line in lines if line.startswith(("mt serve", "curl")))
    for line in (line for line in lines if line.startswith("mt ")):
        run_briefly(mt, line)
    _, url, *options = shlex.split(curl)
    form = dict(field.split("=") for field in options[1::2])
    words = shlex.split(serve.replace("--port 8000", "--port 0"))[1:]
    with spawn(*words, cwd=tmp_path, text=True) as server:
        try:
            port = re.search(r"127.0.0.1:(\d+)", server.stderr.readline())[1]
            with urlopen(url.replace(":8000", f":{port}"), urlencode(form).encode(), timeout=60) as reply:
                answer = json.load(reply)["translatedText"]
        finally:
            server.kill()
    assert answer + "\n" == mt("translate", words[1], stdin=form["q"]).out


def test_every_config_is_valid():
    examples = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml") if "jobs:" not in block]
    examples = [each for each in examples if "project" not in each]  # tests/localise/test_projects.py runs that one
    for settings in [*examples, *map(read_yaml, ROOT.glob("configs/*.yaml"))]:
        assert build_config(settings) != build_config({})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-").replace(".", "") for heading in headings]


def test_the_config_reference_is_current():
    assert make_config_reference.PAGE.read_text("utf-8") == make_config_reference.reference()


def test_the_toy_corpus_is_what_its_grammar_generates_and_its_tests_are_unseen():
    assert all((TOY / name).read_text("utf-8") == text for name, text in make_toy_corpus.corpus().items())
    assert set(toy_lines("test.en")).isdisjoint(toy_lines("train.en"))
    assert sum(path.stat().st_size for path in TOY.iterdir()) < 500_000
