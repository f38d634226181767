"""`mt data`"""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from mt.cli import options as o
from mt.cli.options import option

_SAMPLE_PAIRS = 150_000
_REPETITIVE = 0.25  # of the sources. Teaching near matches gained 0.2 chrF where 21% had one, and 4.8 where 52% had.


def data(
    config: o.ConfigArgument = None,
    out: Annotated[Path | None, option("Write the kept pairs here as TSV; - is stdout.", allow_dash=True)] = None,
    dropped: Annotated[
        Path | None, option("Write the dropped pairs and their reasons here, as TSV.", allow_dash=True)
    ] = None,
    terms: Annotated[
        Path | None, option("Write the words that are nearly always translated alike here, as a glossary.")
    ] = None,
    as_json: o.Json = False,
    source: o.Source = None,
    target: o.Target = None,
    corpus: o.Corpus = None,
    source_lang: o.SourceLang = None,
    target_lang: o.TargetLang = None,
    both_directions: o.BothDirections = False,
    source_column: o.SourceColumn = None,
    target_column: o.TargetColumn = None,
    encoding: o.Encoding = None,
    assignments: o.Assignments = None,
    device: o.UnusedDevice = None,
    threads: o.UnusedThreads = None,
) -> None:
    """Show what training would see of a corpus, and what it would drop."""
    settings = o.corpus_settings(locals(), "out", "dropped", "terms", "as_json")
    from mt.config.loading import build_config
    from mt.corpus.splits import read_splits
    from mt.corpus.summary import dropped_rows, summarise
    from mt.errors import UserError
    from mt.files import STANDARD_STREAM, refuse_to_overwrite
    from mt.languages import UNKNOWN
    from mt.memory.mining import find_terms, repetitiveness

    outputs = [path for path in (out, dropped, terms) if path]
    for flag, path in (("--dropped", dropped), ("--terms", terms)):
        if path and path.is_file() and path.stat().st_size:
            raise UserError(f"{path} exists, and someone may have worked on it.", f"Give {flag} another name.")
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UserError("two of --out, --dropped and --terms name the same file.", "Give each its own.")
    splits = read_splits(build_config(settings).data, hold_out=False)
    if out:
        refuse_to_overwrite(out, (path for each in splits.corpora for path in each.files))
        _write_table(out, splits.train.texts(splits.train.rows()))
    if dropped:
        _write_table(dropped, dropped_rows(splits.train))
    sample = list(splits.train.texts(splits.train.sample(_SAMPLE_PAIRS)))
    if terms:
        if len(splits.train.directions) > 1:
            raise UserError("a glossary is for one pair of languages.", "Give corpora of one direction.")
        (direction,) = splits.train.directions
        header = ("source", "target") if UNKNOWN in direction else direction
        _write_table(terms, [header, *find_terms(sample)])
    summary = summarise(splits)
    if any(UNKNOWN in direction for direction in splits.train.directions):
        summary["warnings"].append(
            f"The files do not name their languages ({UNKNOWN}). Give --source-lang and --target-lang."
        )
    summary["near_matches"] = round(repetitiveness([source for source, _ in sample]), 3)
    text = json.dumps(summary, ensure_ascii=False) if as_json else "\n".join(_lines(summary))
    print(text, file=sys.stderr if STANDARD_STREAM in outputs else sys.stdout)
    for warning in summary["warnings"]:
        logging.getLogger(__name__).warning(warning)


def _write_table(path: Path, rows: Iterable[Sequence[str]]) -> None:
    from mt.files import output_stream

    with output_stream(path) as stream:
        stream.writelines("\t".join(row).encode(errors="replace") + b"\n" for row in rows)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    from mt.corpus.folders import describe_passed_over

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
