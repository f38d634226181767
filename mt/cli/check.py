"""`mt check`"""

import json
from typing import Annotated

import typer

from mt.cli import options as o
from mt.cli.options import option

_STATES = {"missing": "missing", "outdated": "outdated", "broken": "broken", "unreviewed": "machine"}


def check(
    project: o.ProjectArgument,
    fail_on: Annotated[
        str, option("Of missing, outdated, broken and unreviewed. Default: the first three.", metavar="STATES")
    ] = "missing,outdated,broken",
    to: o.ProjectLanguage = None,
    as_json: o.Json = False,
) -> None:
    """Show the state of a project's translations, and exit with 3 if some are amiss."""
    from mt.errors import UserError
    from mt.localise.project.check import as_text, check_files
    from mt.localise.project.files import Project

    states = [_STATES.get(word, word) for word in fail_on.replace(",", " ").split()]
    if unknown := [state for state in states if state not in _STATES.values()]:
        raise UserError(f"there is no state {unknown[0]}.", f"$fail_on takes {', '.join(_STATES)}.")
    result = check_files(Project.read(project).targets(to), states)
    named = {"missing", "outdated", "broken", *states}
    print(json.dumps(result, ensure_ascii=False) if as_json else "\n".join(as_text(result, named)))
    if not result["passed"]:
        raise typer.Exit(3)
