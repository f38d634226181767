"""All that a program can depend on, as sorted lists of names.

`python -m tests.surface > tests/released/COMMIT.json` records a release.
"""

import inspect
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import Request, urlopen

import typer.main

import mt
from mt.cli.main import app
from mt.config.loading import known_keys
from mt.config.sections import Config

ROOT = Path(__file__).parent.parent
MODEL, SOURCE, TARGET = ROOT / "tests/stored/format-1/run/model", ROOT / "data/valid.en", ROOT / "data/valid.de"


def command_line():
    """Each command, each flag with what it takes, and each argument in its place."""
    found = []
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each.param_type_name == "option"]
        found += [name, *(f"{name} argument {place}" for place, _ in enumerate(arguments, 1))]
        for option in options:
            for flag in option.opts:
                found.append(f"{name} {flag}" + ("" if option.is_flag else " VALUE"))
                found += [f"{name} {flag} repeats"] if option.multiple else []
                found += [] if option.required else [f"{name} without {flag}"]
    return found


def python_interface():
    """Each parameter's name, its place if it has one, and its default."""
    found = list(mt.__all__)
    for function in (mt.train, mt.evaluate, mt.Translator.load, mt.Translator.translate):
        for place, parameter in enumerate(inspect.signature(function).parameters.values()):
            name = f"{function.__qualname__}({parameter.name})"
            if parameter.kind is parameter.VAR_KEYWORD:
                found.append(f"{function.__qualname__}(**)")
                continue
            found.append(name)
            found += [f"{name} at {place}"] if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else []
            found += [f"{name} = {parameter.default!r}"] if parameter.default is not parameter.empty else []
    return found


def fields(value, path):
    """The path and the type of each value in some JSON."""
    if isinstance(value, dict):
        return [each for key, member in value.items() for each in fields(member, f"{path}.{key}")]
    if isinstance(value, list):
        return [f"{path}: list", *(each for item in value for each in fields(item, f"{path}[]"))]
    return [f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"]


def json_fields(run, folder):
    """`run` runs the command line, and gives what it printed."""
    pair, corpus, out = ("--source", SOURCE, "--target", TARGET), folder / "corpus.tsv", folder / "run"
    corpus.write_text("en\tde\none\teins\nsame\tsame\n")
    (folder / "few.en").write_text("The dog sees a cat.\n")
    scoring = "--source", SOURCE, "--ref", TARGET, "--hyp", TARGET, "--metric", "ter", "--metric", "chrf++"
    commands = [
        ("data", "--corpus", corpus),
        ("translate", MODEL, "-i", folder / "few.en", "--n-best", 2),
        ("score", MODEL, *pair),
        ("evaluate", *scoring, "--min-bleu", 1, "--not-worse-than", SOURCE),
    ]
    found = [fields(json.loads(run(*command, "--json").splitlines()[0]), command[0]) for command in commands]
    tests = "--test-source", ROOT / "data/test.en", "--test-target", ROOT / "data/test.de"
    run("train", *pair, *tests, "--init", MODEL, "--steps", 2, "--out", out)
    found.append(fields(json.loads((out / "result.json").read_bytes()), "result.json"))
    for entry in map(json.loads, (out / "metrics.jsonl").read_bytes().splitlines()):
        found.append(fields(entry, f"metrics.jsonl {entry['event']}"))
    return [name for names in found for name in names]


def routes():
    asked = {"source": "auto", "target": "de", "alternatives": 1}
    requests = [
        ("GET", "/", None),
        ("GET", "/health", None),
        ("GET", "/languages", None),
        ("POST", "/languages", {}),
        ("POST", "/translate", asked | {"q": "A dog."}),
        ("POST", "/translate", asked | {"q": ["A dog."]}),
    ]
    found = []
    with subprocess.Popen(
        [sys.executable, "-m", "mt", "serve", MODEL, "--port", "0"], stderr=subprocess.PIPE
    ) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline().decode())[0]
            for method, path, body in requests:
                content = None if body is None else json.dumps(body).encode()
                with urlopen(
                    Request(address + path, content, {"Content-Type": "application/json"}, method=method)
                ) as answer:
                    is_json = answer.headers.get_content_type() == "application/json"
                    found += fields(json.load(answer) if is_json else "", f"{method} {path} ")
        finally:
            server.kill()
    return found


def surface(run, folder):
    parts = {
        "command line": command_line(),
        "YAML keys": known_keys(Config),
        "Python": python_interface(),
        "JSON fields": json_fields(run, folder),
        "routes": routes(),
    }
    return {part: sorted(set(names)) for part, names in parts.items()}


if __name__ == "__main__":

    def run_in_a_process(*arguments):
        return subprocess.check_output([sys.executable, "-m", "mt", *map(str, arguments)], text=True)

    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(surface(run_in_a_process, Path(scratch)), indent=1, ensure_ascii=False))
