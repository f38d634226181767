"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(help: str, *names: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


DATA, HARDWARE, SEARCH, SETTINGS, WORDING = "Data", "Hardware", "Search", "Settings", "Wording"

Source = Annotated[list[Path] | None, option("One sentence on each line, or a catalogue.", panel=DATA)]
Target = Annotated[list[Path] | None, option("Its translation, line for line or key for key.", panel=DATA)]
Corpus = Annotated[
    list[Path] | None,
    option("TSV, CSV, xlsx, JSON Lines, TMX, XLIFF, PO or MO: files, a folder or a pattern.", panel=DATA),
]
SourceLang = Annotated[str | None, option("The language to translate from, such as en.", panel=DATA, metavar="CODE")]
TargetLang = Annotated[str | None, option("The language to translate into, such as zh-TW.", panel=DATA, metavar="CODE")]
SourceColumn = Annotated[str | None, option("A table's source column: its heading, or its number from 1.", panel=DATA)]
TargetColumn = Annotated[str | None, option("A table's target column.", panel=DATA)]
Align = Annotated[
    bool, option("Source and target are documents or folders: pair their sentences.", "--align", panel=DATA)
]
BothDirections = Annotated[bool, option("Take each corpus both ways.", "--both-directions", panel=DATA)]
Encoding = Annotated[str | None, option("The encoding of text that is not UTF-8, such as windows-1252.", panel=DATA)]
Letters = Annotated[
    str | None, option("Signs and digits that are letters, such as +. Default: by the corpus.", panel=DATA)
]

Device = Annotated[str | None, option("auto, cpu, mps, cuda or cuda:N.", panel=HARDWARE)]
Threads = Annotated[int | None, option("CPU threads. Default: one for each core.", panel=HARDWARE)]

ConfigArgument = Annotated[Path | None, typer.Argument(help="A YAML config.", show_default=False)]
ProjectArgument = Annotated[Path, typer.Argument(help="A YAML config with a project section.", show_default=False)]
ProjectLanguage = Annotated[str | None, option("Only this language of the project.", metavar="CODE")]
ConfigOption = Annotated[Path | None, option("A YAML config.", "--config", panel=SETTINGS)]
Assignments = Annotated[
    list[str] | None, option("Set any YAML key. Repeatable.", "--set", panel=SETTINGS, metavar="KEY=VALUE")
]

Model = Annotated[Path, typer.Argument(help="A run, model or exported folder, or hf:NAME.", show_default=False)]
MODELS_HELP = "A run, model or exported folder, or hf:NAME. Several form an ensemble."
Models = Annotated[list[Path], typer.Argument(help=MODELS_HELP, show_default=False)]
To = Annotated[str | None, option("The target language, for a model that has several.", metavar="CODE")]
From = Annotated[
    str | None,
    option("The source's language, for a model that must be told.", "--source-lang", panel=WORDING, metavar="CODE"),
]
Json = Annotated[bool, option("Print JSON.", "--json")]
Beam = Annotated[int | None, option("Hypotheses kept for each sentence. 1 is greedy. Default: 5.", panel=SEARCH)]
Raw = Annotated[bool, option("Only tokenise, search and detokenise, as for a paper.", "--raw", panel=SEARCH)]

Glossaries = Annotated[
    list[Path] | None, option("Terms and their fixed translations. Repeatable.", "--glossary", panel=WORDING)
]
Memories = Annotated[
    list[Path] | None,
    option("A translation memory: a file, folder or pattern. Repeatable: the first wins.", "--memory", panel=WORDING),
]
InflectTerms = Annotated[bool, option("Let the model inflect a glossary's terms.", "--inflect-terms", panel=WORDING)]

References = Annotated[list[Path] | None, option("A reference translation. Repeatable.", "--ref", panel=DATA)]
Hypotheses = Annotated[list[Path] | None, option("A system's output; - is stdin. Repeatable.", "--hyp", panel=DATA)]
ScoredModels = Annotated[
    list[Path] | None, option("A folder or hf:NAME to translate --source with. Repeatable.", "--model", panel=DATA)
]
ScoredLang = Annotated[str | None, option("The reference's language.", panel=DATA, metavar="CODE")]
ScoredSource = Annotated[Path | None, option("The text that was translated.", "--source", panel=DATA)]


def corpus_settings(arguments: dict[str, Any], *own: str) -> dict[str, Any]:
    """The settings that a command's arguments ask for. Those named in `own` stand for no YAML key."""
    from mt.config.shorthand import expand_shorthand
    from mt.storage.config_file import gather

    flags = {name: value for name, value in arguments.items() if name not in ("config", "assignments", *own)}
    given = {name: value for name, value in flags.items() if value is not False}  # a switch can only turn on
    return gather(arguments["config"], expand_shorthand(**given), arguments["assignments"] or [])


def with_corpora_spelled_out(arguments: list[str]) -> list[str]:
    """`--corpus a.po b.po`, which a shell makes of `--corpus *.po`, as `--corpus a.po --corpus b.po`.

    A word is one more corpus if it is a folder, or has a corpus's suffix or that of the first. Any other is the config.
    """
    spelled: list[str] = []
    first = None
    for word in arguments:
        if spelled[-1:] == ["--corpus"] or word.startswith("--corpus="):
            first = Path(word)
        elif first and not word.startswith("-") and _is_another_corpus(Path(word), first):
            spelled.append("--corpus")
        else:
            first = None
        spelled.append(word)
    return spelled


def _is_another_corpus(path: Path, first: Path) -> bool:
    from mt.corpus.readers import CORPUS_SUFFIXES
    from mt.files import plain_name

    suffix = plain_name(path).suffix.lower()
    return path.is_dir() or (bool(suffix) and suffix in (*CORPUS_SUFFIXES, ".pot", plain_name(first).suffix.lower()))
