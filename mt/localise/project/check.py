"""How many texts of each file are in each state, and which."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from mt.localise.project.files import Target
from mt.localise.states import STATES, name_of

_MOST_NAMED = 10  # for each file and state; --json has them all


def check_files(targets: Iterable[Target], fail_on: Collection[str]) -> dict[str, Any]:
    """What `mt check --json` prints."""
    files, totals = [], Counter[str](dict.fromkeys(STATES, 0))
    for target in targets:
        comparison, counts, texts = target.compare(), dict.fromkeys(STATES, 0), []
        for index in comparison.indexes:
            state = comparison.state(index)
            counts[state] += 1
            if state != "approved":
                reason = {"reason": f"it {comparison.fault(index)}"} if state == "broken" else {}
                texts.append({"key": name_of(comparison.document.units[index]), "state": state, **reason})
        totals.update(counts)
        paths = {"source": str(target.source), "file": str(target.path)}
        files.append({"language": target.direction.target_lang, **paths, "counts": counts, "texts": texts})
    files.sort(key=lambda each: str(each["language"]))
    return {"passed": not any(totals[state] for state in fail_on), "counts": dict(totals), "files": files}


def as_text(result: dict[str, Any], named: Collection[str]) -> Iterator[str]:
    """A table, and below it the keys of the texts in the `named` states."""
    rows = [["language", "file", *STATES]]
    for each in [*result["files"], {"language": "all", "file": "", "counts": result["counts"]}]:
        rows.append([each["language"], each["file"], *(f"{count:,}" for count in each["counts"].values())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join([*map(str.ljust, row[:2], widths), *map(str.rjust, row[2:], widths[2:])])
    for each in result["files"]:
        for state in (state for state in STATES if state in named and each["counts"][state]):
            yield f"\n{each['file']} ({each['language']}), {state}:"
            for text in [text for text in each["texts"] if text["state"] == state][:_MOST_NAMED]:
                yield f"  {text['key']!r:.100}" + (f": {text['reason']}" if "reason" in text else "")
            if each["counts"][state] > _MOST_NAMED:
                yield f"  and {each['counts'][state] - _MOST_NAMED:,} more"
