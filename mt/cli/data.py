"""`mt data`"""

import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from mt.cli import options as o
from mt.cli.options import option

_SAMPLE_PAIRS = 150_000  # in which terms and near matches are looked for; their index takes seconds to build
_REPETITIVE = 0.25  # of the sources. Teaching near matches gained 0.2 chrF where 21% had one, and 4.8 where 52% had.


def data(
    config: o.ConfigArgument = None,
    out: Annotated[Path | None, option("Write the kept pairs here: TSV, CSV or JSON Lines.", allow_dash=True)] = None,
    dropped: Annotated[
        Path | None, option("Write the dropped pairs and their reasons here, likewise.", allow_dash=True)
    ] = None,
    terms: Annotated[
        Path | None, option("Write the words that are nearly always translated alike here, as a glossary.")
    ] = None,
    as_json: o.Json = False,
    source: o.Source = None,
    target: o.Target = None,
    corpus: o.Corpus = None,
    align: o.Align = False,
    source_lang: o.SourceLang = None,
    target_lang: o.TargetLang = None,
    both_directions: o.BothDirections = False,
    source_column: o.SourceColumn = None,
    target_column: o.TargetColumn = None,
    encoding: o.Encoding = None,
    assignments: o.Assignments = None,
    threads: o.Threads = None,
) -> None:
    """Show what training would see of a corpus, and what it would drop."""
    settings = o.corpus_settings(locals(), "out", "dropped", "terms", "as_json")
    from mt.config.loading import build_config
    from mt.corpus.paths import locate
    from mt.corpus.splits import read_splits
    from mt.corpus.summary import DROPPED_HEADER, dropped_rows, summarise
    from mt.errors import UserError
    from mt.formats.pair_tables import TABLE_SUFFIXES, write_table
    from mt.formats.suffixes import refuse_other_suffix
    from mt.languages import UNKNOWN, compatible
    from mt.memory.mining import find_terms, repetitiveness
    from mt.storage.output import Output

    outputs = {
        flag: Output(path) for flag, path in (("--out", out), ("--dropped", dropped), ("--terms", terms)) if path
    }
    for flag, output in outputs.items():
        refuse_other_suffix(output.path, TABLE_SUFFIXES, "the table is TSV, CSV or JSON Lines")
        if flag != "--out" and output.has_content:  # these two are made to be worked on
            raise UserError(f"{output.path} exists, and someone may have worked on it.", f"Give {flag} another name.")
    if len({output.path.resolve() for output in outputs.values()}) < len(outputs):
        raise UserError("two of --out, --dropped and --terms name the same file.", "Give each its own.")
    asked = build_config(settings)
    splits = read_splits(asked.data, hold_out=False, threads=asked.threads)
    train, directions = splits.train, splits.train.directions
    if terms and len(directions) > 1:
        raise UserError("a glossary is for one pair of languages.", "Give corpora of one direction.")
    is_named = len(directions) == 1 and UNKNOWN not in directions[0] and not compatible(*directions[0])
    header = directions[0] if is_named else ("source", "target")
    sample = list(train.texts(train.sample(_SAMPLE_PAIRS)))
    others = locate([*asked.data.valid, *asked.data.test, *asked.data.dictionary], asked.data).corpora
    for output in outputs.values():
        output.refuse_inputs([config, *(path for each in splits.corpora + others for path in each.files)])
    for flag, output in outputs.items():
        with output.replaced() as stream:
            if flag == "--out":
                write_table(stream, output.path, header, train.texts(train.rows()), bare_tsv=True)
            elif flag == "--dropped":
                write_table(stream, output.path, DROPPED_HEADER, dropped_rows(train))
            else:
                write_table(stream, output.path, header, find_terms(sample))
    summary = summarise(splits)
    if any(UNKNOWN in direction for direction in splits.train.directions):
        summary["warnings"].append(
            f"The files do not name their languages ({UNKNOWN}). Give --source-lang and --target-lang."
        )
    summary["near_matches"] = round(repetitiveness([source for source, _ in sample]), 3)
    text = json.dumps(summary, ensure_ascii=False) if as_json else "\n".join(_lines(summary))
    has_table_on_stdout = any(str(output.path) in ("-", "/dev/stdout") for output in outputs.values())
    print(text, file=sys.stderr if has_table_on_stdout else sys.stdout)
    for warning in summary["warnings"]:
        logging.getLogger(__name__).warning(warning)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    from mt.corpus.paths import describe_passed_over

    if summary["passed_over"]:
        yield f"files read: {summary['files']:,}; passed over: {describe_passed_over(summary['passed_over'].values())}"
    if summary["split"]:
        yield f"paragraphs split into sentences: {summary['split']:,}"
    directions = ", ".join("→".join(direction) for direction in summary["directions"])
    yield f"{directions}: read {summary['read']:,}, kept {summary['kept']:,}"
    for reason, count in summary["dropped"].items():
        yield f"dropped as {reason}: {count:,}"
        for example in summary["examples"][reason]:
            source, target = example["source"][:60], example["target"][:60]
            yield f"  {example['file']}, line {example['line']}: {source!r} → {target!r}"
    for side, lengths in summary["characters"].items():
        yield f"{side} characters: " + ", ".join(f"{name} {value:,}" for name, value in lengths.items())
    yield f"{summary['near_matches']:.0%} of the sources have a near match of 70% or more among the others"
    if summary["near_matches"] >= _REPETITIVE:
        yield "  If new text resembles this too, train with --near-matches, and translate with this corpus as --memory."
