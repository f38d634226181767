"""`mt translate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mt.cli import options as o
from mt.cli.options import SEARCH, option

if TYPE_CHECKING:
    from mt.localise.summary import Summary

_FILES, _SAMPLING = "Input and output", "Sampling"


def translate(
    models: Annotated[
        list[Path] | None,
        typer.Argument(
            help="A run, model or exported folder, or hf:NAME. Several form an ensemble.", show_default=False
        ),
    ] = None,
    project: Annotated[Path | None, option("Fill every file of this YAML config's project.", panel=_FILES)] = None,
    input: Annotated[
        Path, option("Text, a localisation file or a document. Default: stdin.", "--input", "-i", panel=_FILES)
    ] = Path("-"),
    output: Annotated[
        Path, option("Written only once it is whole. Default: stdout.", "--output", "-o", panel=_FILES)
    ] = Path("-"),
    format: Annotated[
        str | None, option("Overrules the input's suffix: text, po, xliff, markdown, html and so on.", panel=_FILES)
    ] = None,
    encoding: Annotated[str, option("Of the input and glossaries, if not UTF-8.", panel=_FILES)] = "utf-8",
    as_json: Annotated[bool, option("JSON Lines with scores, quality and warnings.", "--json", panel=_FILES)] = False,
    strict: Annotated[
        bool, option("Exit with 3 if a text has a warning, or is outdated.", "--strict", panel=_FILES)
    ] = False,
    ignore_languages: Annotated[
        bool, option("Translate although a file has other languages.", "--ignore-languages", panel=_FILES)
    ] = False,
    redo: Annotated[
        bool, option("Renew fuzzy guesses, and what mt wrote and nobody changed.", "--redo", panel=_FILES)
    ] = False,
    to: Annotated[
        str | None, option("The target language, for a model that has several.", panel=o.WORDING, metavar="CODE")
    ] = None,
    source_lang: o.From = None,
    glossaries: o.Glossaries = None,
    memories: o.Memories = None,
    inflect_terms: o.InflectTerms = False,
    keep: Annotated[
        list[str] | None, option("A name not to translate. Repeatable.", panel=o.WORDING, metavar="NAME")
    ] = None,
    protect: Annotated[
        list[str] | None, option("Carry over what this matches. Repeatable.", panel=o.WORDING, metavar="REGEX")
    ] = None,
    raw: o.Raw = False,
    beam: o.Beam = None,
    length_penalty: Annotated[float | None, option("Higher favours longer output. Default: 1.", panel=SEARCH)] = None,
    n_best: Annotated[int | None, option("Print this many lines for each line.", panel=SEARCH)] = None,
    mbr: Annotated[bool, option("Pick the candidate that agrees most with the others.", "--mbr", panel=SEARCH)] = False,
    sample: Annotated[bool, option("Draw translations at random.", "--sample", panel=_SAMPLING)] = False,
    temperature: Annotated[float | None, option("Below 1 is more cautious.", panel=_SAMPLING)] = None,
    top_k: Annotated[int | None, option("Draw among this many tokens.", panel=_SAMPLING)] = None,
    top_p: Annotated[float | None, option("Draw among the tokens with this much probability.", panel=_SAMPLING)] = None,
    seed: Annotated[int | None, option("The same seed gives the same samples.", panel=_SAMPLING)] = None,
    config: o.ConfigOption = None,
    assignments: o.Assignments = None,
    device: o.Device = None,
    threads: o.Threads = None,
) -> None:
    """Translate text line by line, a localisation file, or a whole project."""
    from mt.errors import UserError
    from mt.formats.suffixes import FORMATS, TEXT, format_of, refuse_other_output
    from mt.localise.language_in_path import refuse_other_language
    from mt.localise.lines import translate_lines
    from mt.memory.resources import Resources
    from mt.storage.config_file import gather
    from mt.storage.output import Output
    from mt.translator.translator import Translator

    sampling = {"temperature": temperature, "top_k": top_k, "top_p": top_p}
    sample = sample or any(value is not None for value in sampling.values())
    search = {"beam": beam, "length_penalty": length_penalty, "n_best": n_best, "mbr": mbr or None, "raw": raw or None}
    wording = {"keep": keep or None, "protect": protect or None, "inflect_terms": inflect_terms or None}
    decoding = search | sampling | wording | {"sample": sample or None, "seed": seed, "source_lang": source_lang}
    flags: dict[str, object] = {"device": device, "threads": threads, "data.encoding": encoding}
    flags |= {f"decoding.{key}": decoding[key] for key in decoding}
    settings = gather(config or project, flags, assignments or [])
    if project:
        from mt.localise.project.files import Project
        from mt.localise.project.translate import translate_project

        if (str(input), str(output)) != ("-", "-") or format or as_json or n_best or ignore_languages:
            raise UserError("a project names its own files.", "Leave out the options for input and output.")
        given = Resources(glossaries or (), memories or (), encoding=encoding)
        summary = translate_project(Project.read(project), to, models or (), settings, given, redo)
        return _finish(summary, bool(summary.origins), strict)
    if not models:
        raise UserError("no model is given.", "Name its folder, or give $project.")
    name, destination = format_of(input, format, encoding), Output(output)
    destination.refuse_inputs([*(glossaries or ()), *(memories or ()), config])
    translator = Translator.from_settings(models, settings, to, glossaries, memories)
    refuse_other_output(output, input, name, bool(format), as_json, translator.metadata.target_langs)
    if name == TEXT and redo:
        raise UserError("plain text has no record of what mt wrote, so --redo does not apply.", "Leave it out.")
    if name != TEXT and translator.decoding.raw:
        raise UserError(
            f"a raw translation would break the markup of {input}.", "Leave out $decoding.raw, or add --format text."
        )
    if name == TEXT:
        if not ignore_languages and not destination.is_stream:
            refuse_other_language(output, input, None, translator.metadata.direction(to))
        summary = translate_lines(translator, input, destination, to, encoding, as_json, is_plain=bool(format))
    elif as_json or translator.decoding.n_best > 1:
        raise UserError(
            f"{input} is written back in its own format, so --json and --n-best do not apply.",
            "Leave them out, or add --format text to translate it line by line.",
        )
    else:
        from mt.localise.document import Options, translate_document

        options = Options(to, encoding, ignore_languages, redo)
        summary = translate_document(translator, FORMATS[name].document, input, output, options)
    return _finish(summary, bool(memories), strict)


def _finish(summary: "Summary", with_origins: bool, strict: bool) -> None:
    summary.report(with_origins)
    if summary.warnings and strict:
        raise typer.Exit(3)
