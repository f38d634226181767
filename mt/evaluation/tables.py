"""An evaluation as a table, for a terminal or a pull request."""

import re
from typing import Any

from mt.evaluation.scores import METRIC_NAMES


def rows(result: dict[str, Any]) -> list[list[str]]:
    """A header, then one row for each system. A fault has a column if some system has it."""
    systems = result["systems"]
    metrics = [name for name in METRIC_NAMES if name in systems[0]]
    faults = [name for name in systems[0]["faults"] if any(system["faults"][name] for system in systems)]
    header = ["system", *(METRIC_NAMES[name] for name in metrics), *(name.replace("_", " ") for name in faults)]
    table = [header]
    for system in systems:
        scores = [_cell(system[name], systems[0][name]) for name in metrics]
        table.append([system["name"], *scores, *(f"{system['faults'][name]:,}" for name in faults)])
    return table


def _cell(result: dict[str, Any], first: dict[str, Any]) -> str:
    interval = f" ± {result['ci']:.2f}" if "ci" in result else ""
    differs = "p_value" in result and result["score"] != first["score"]
    return f"{result['score']:.2f}{interval}" + (f" (p = {result['p_value']:.3f})" if differs else "")


def signatures(result: dict[str, Any]) -> list[tuple[str, str]]:
    first = result["systems"][0]
    return [(label, first[name]["signature"]) for name, label in METRIC_NAMES.items() if name in first]


def as_text(result: dict[str, Any]) -> str:
    table = rows(result)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    return "\n".join([*lines, "", *(f"{label}: {signature}" for label, signature in signatures(result))])


def as_markdown(result: dict[str, Any]) -> str:
    header, *body = ([_escaped(cell) for cell in row] for row in rows(result))
    table = [f"| {' | '.join(row)} |" for row in (header, ["---", *["--:"] * (len(header) - 1)], *body)]
    gates = [
        f"- {'passed' if gate['passed'] else '**failed**'}: {_escaped(gate['message'])}" for gate in result["gates"]
    ]
    warnings = [f"- warning: {_escaped(warning)}" for warning in result["warnings"]]
    return "\n".join([*table, "", *gates, *warnings, *(f"- {label}: `{text}`" for label, text in signatures(result))])


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#@]", r"\\\g<0>", " ".join(text.split()))
