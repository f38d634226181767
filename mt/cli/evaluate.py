"""`mt evaluate`"""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from mt.cli import options as o
from mt.cli.options import option

_SCORES, _GATES = "Scores", "Gates (exit code 3)"


def evaluate(
    references: o.References = None,
    hypotheses: o.Hypotheses = None,
    models: o.ScoredModels = None,
    source: o.ScoredSource = None,
    source_lang: o.From = None,
    target_lang: o.ScoredLang = None,
    encoding: o.Encoding = None,
    metrics: Annotated[list[str] | None, option("Add chrf++ or ter. Repeatable.", "--metric", panel=_SCORES)] = None,
    tokenize: Annotated[str | None, option("sacreBLEU's tokenizer. Default: by the script.", panel=_SCORES)] = None,
    as_json: Annotated[bool, option("Print JSON.", "--json", panel=_SCORES)] = False,
    markdown: Annotated[bool, option("Print Markdown, for a pull request.", "--markdown", panel=_SCORES)] = False,
    min_bleu: Annotated[float | None, option("Fail below this BLEU.", panel=_GATES)] = None,
    min_chrf: Annotated[float | None, option("Fail below this chrF.", panel=_GATES)] = None,
    not_worse_than: Annotated[
        Path | None, option("Fail on a significant drop from this output file or model.", panel=_GATES)
    ] = None,
    glossaries: o.Glossaries = None,
    memories: o.Memories = None,
    inflect_terms: o.InflectTerms = False,
    raw: o.Raw = False,
    beam: o.Beam = None,
    config: o.ConfigOption = None,
    assignments: o.Assignments = None,
    device: o.Device = None,
    threads: o.Threads = None,
) -> None:
    """Score translations or models with sacreBLEU, and test which differences are significant."""
    from mt.errors import UserError
    from mt.evaluation.evaluate import assess
    from mt.evaluation.inputs import gather_inputs
    from mt.evaluation.tables import as_markdown, as_text
    from mt.storage.config_file import gather

    if as_json and markdown:
        raise UserError("give either --json or --markdown.")
    own = {"metrics": metrics or None, "tokenize": tokenize, "min_bleu": min_bleu, "min_chrf": min_chrf}
    flags = {
        "device": device,
        "threads": threads,
        "decoding.beam": beam,
        "decoding.raw": raw or None,
        "decoding.source_lang": source_lang,
        "decoding.inflect_terms": inflect_terms or None,
        **{f"evaluation.{key}": own[key] for key in own},
    }
    settings = gather(config, flags, assignments or [])
    texts = hypotheses or [], references or [], source, models or []
    result = assess(gather_inputs(*texts, settings, target_lang, encoding, not_worse_than, glossaries, memories))
    if as_json:
        print(json.dumps(result, ensure_ascii=False))
    else:
        print(as_markdown(result) if markdown else as_text(result))
    for warning in result["warnings"]:
        logging.getLogger(__name__).warning(warning)
    for gate in result["gates"]:
        print(f"gate {'passed' if gate['passed'] else 'failed'}: {gate['message']}", file=sys.stderr)
    if not result["passed"]:
        raise typer.Exit(3)
