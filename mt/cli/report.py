"""`mt report`"""

from pathlib import Path
from typing import Annotated

import typer

from mt.cli import options as o
from mt.cli.options import option


def report(
    runs: Annotated[list[Path] | None, typer.Argument(help="Run folders, finished or not.", show_default=False)] = None,
    out: Annotated[Path, option("The page to write. Default: report.html.")] = Path("report.html"),
    references: o.References = None,
    hypotheses: o.Hypotheses = None,
    models: o.ScoredModels = None,
    source: o.ScoredSource = None,
    target_lang: o.ScoredLang = None,
    encoding: o.Encoding = None,
    config: o.ConfigOption = None,
    assignments: o.Assignments = None,
    device: o.Device = None,
    threads: o.Threads = None,
) -> None:
    """Write one HTML page about runs or, given --ref, about an evaluation."""
    from mt.errors import UserError
    from mt.evaluation.inputs import gather_inputs
    from mt.evaluation.report.pages import evaluation_page, runs_page
    from mt.formats.suffixes import FORMATS, refuse_other_suffix
    from mt.storage.config_file import gather
    from mt.storage.output import Output

    if bool(runs) == bool(references or hypotheses or models):
        raise UserError("give either run folders, or --ref with --hyp or --model.")
    refuse_other_suffix(out, FORMATS["html"].suffixes, "a report is an HTML page")
    output = Output(out)
    output.refuse_inputs([*(references or []), *(hypotheses or []), source, config])
    settings = gather(config, {"device": device, "threads": threads}, assignments or [])
    if runs:
        page = runs_page(runs)
    else:
        texts = hypotheses or [], references or [], source, models or []
        page = evaluation_page(gather_inputs(*texts, settings, target_lang, encoding))
    with output.replaced() as stream:
        stream.write(page.encode(errors="replace"))
