"""`mt review`"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mt.cli import options as o
from mt.cli.options import option

log = logging.getLogger(__name__)


def review(
    project: o.ProjectArgument,
    to: o.ProjectLanguage = None,
    out: Annotated[Path | None, option("Write the texts to review to this .xlsx or .csv file.")] = None,
    apply: Annotated[Path | None, option("Take this file's edits and approvals into the project.")] = None,
) -> None:
    """Send a project's unreviewed texts to a spreadsheet, or take the answers back."""
    from mt.errors import UserError
    from mt.localise.project.files import Project
    from mt.localise.project.review import apply_review, write_review

    if out and not apply:
        log.info(f"{out}: {write_review(Project.read(project), to, out):,} to review.")
    elif apply and not out:
        taken, refused = apply_review(Project.read(project), to, apply)
        log.info(f"{apply}: {taken:,} taken, {refused:,} refused.")
        if refused:
            raise typer.Exit(3)
    else:
        raise UserError("a review is either written or applied.", "Give one of $out and $apply.")
