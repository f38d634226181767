"""A spreadsheet of the texts that people have yet to see to, and their answers taken back into the files."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from mt.checks.codes import placeholder_fault, unpaired_tag
from mt.errors import Failure, UserError
from mt.formats import tables
from mt.formats.document import Document, Replacement, Unit
from mt.formats.formulas import text_of
from mt.formats.notes import APPROVED, quality_in, warnings_in
from mt.formats.pair_tables import write_table
from mt.formats.record import group_of, short_hash
from mt.formats.workbooks import new_workbook
from mt.localise.document import read_back
from mt.localise.project.files import Project, Target
from mt.localise.states import Comparison, name_of
from mt.markup.segments import Segment
from mt.storage.output import Output

log = logging.getLogger(__name__)

_WIDTHS = {"language": 9, "file": 24, "key": 24, "state": 10, "quality": 8, "warnings": 14}
_WIDTHS |= {"source": 60, "translation": 60, "approve": 9, "id": 4}  # in characters
_YES = {"x", "y", "yes", "true", "1", "ok", "approve", "approved", "✓", "✔"}
_NO = {"", "n", "no", "false", "0", "-"}
_ID = re.compile(r"\w+:\w+:\w+:\w+:\d{1,9}")
_SPECIAL_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u3000]")


class Answer(NamedTuple):
    line: int
    group: str  # these three are hashes, from when the row was written
    source: str
    text: str
    repetition: int  # among the file's texts that have the same group and source
    translation: str
    approve: str
    about: dict[str, str]  # the row's language and source, unless their columns are deleted


def write_review(project: Project, to: str | None, path: Path) -> int:
    """Broken and outdated texts come first, and then the machine's by their quality. Gives the number of rows."""
    output, is_workbook = Output(path), _is_workbook(path)
    targets = project.targets(to)
    output.refuse_inputs(each for target in targets for each in (target.source, target.path))
    rows = [row for target in targets for row in _rows(project, target)]
    rows.sort(key=lambda row: (row[3] == "machine", int(row[4] or 0), not row[5]))
    with output.replaced() as stream:
        if is_workbook:
            stream.write(new_workbook(_WIDTHS, rows))
        else:
            write_table(stream, path, list(_WIDTHS), rows)
    return len(rows)


def _is_workbook(path: Path) -> bool:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UserError(f"{path}: a review is a spreadsheet.", "Name it .xlsx or .csv.")
    return path.suffix.lower() == ".xlsx"


def _rows(project: Project, target: Target) -> Iterator[list[str]]:
    comparison, file_id = target.compare(), _file_id(project, target)
    for (group, source), indexes in _indexes_by_source(comparison).items():
        for repetition, index in enumerate(indexes):
            if (state := comparison.state(index)) in ("missing", "approved"):
                continue
            unit, old = comparison.document.units[index], comparison.translations[index]
            quality = quality_in(old.note) if state == "machine" else None
            warnings = comparison.fault(index) or ", ".join(warnings_in(old.note))
            number = comparison.document.number_for(unit)
            name = name_of(unit) + ("" if number is None else f" (for {number})")
            shown = _shown(unit, old.text)
            row_id = f"{file_id}:{group}:{source}:{_text_hash(shown)}:{repetition}"
            about = target.direction.target_lang, str(target.path), name, state, "" if quality is None else str(quality)
            yield [*about, warnings, _shown(unit, unit.source), shown, "", row_id]


def _file_id(project: Project, target: Target) -> str:
    """The same from whatever folder mt is run."""
    name = os.path.relpath(target.path, project.file.parent)
    return short_hash((target.direction.target_lang, Path(name).as_posix()))


def _indexes_by_source(comparison: Comparison) -> dict[tuple[str, str], list[int]]:
    indexes = defaultdict(list)
    for index in comparison.indexes:
        unit = comparison.document.units[index]
        indexes[group_of(unit), short_hash(unit.source)].append(index)
    return indexes


def _shown(unit: Unit, text: str) -> str:
    """With its codes, but without the format's escapes, which a reviewer need not know."""
    return unit.syntax.literal().parse(text).spelled()


def _text_hash(shown: str) -> str:
    """A spreadsheet may change plain white space, but a no-break space is a person's correction."""
    return short_hash(_SPECIAL_SPACE.sub(lambda space: ascii(space[0]), shown.strip()))


def _as_in_the_file(unit: Unit, old_text: str, typed: str) -> str:
    """The inverse of `_shown`. A spreadsheet loses the white space around a text, so that is the source's."""
    syntax = unit.syntax.literal()
    codes = {code.text: code for text in (unit.source, old_text) for code in syntax.parse(text).codes if code.text}
    source = _shown(unit, unit.source)
    before, _, after = source.partition(source.strip())
    any_code = "|".join(map(re.escape, sorted(codes, key=len, reverse=True))) or "(?!)"
    pieces = re.split(f"({any_code})", before + typed.strip().replace("\r\n", "\n") + after)
    return syntax.render(Segment.join(codes.get(piece, piece) for piece in pieces))


def apply_review(project: Project, to: str | None, path: Path) -> tuple[int, int]:
    """Gives how many rows were taken, and how many refused."""
    answers, taken = _read_answers(path), 0
    refusals: list[tuple[int, str]] = []
    for target in project.targets():
        own = answers.pop(_file_id(project, target), [])
        if own and target.direction.target_lang in project.languages(to):
            refused = list(_apply(target, own))
            taken, refusals = taken + len(own) - len(refused), refusals + refused
    refusals += [(each.line, "its file is not in the project") for own in answers.values() for each in own]
    for line, reason in sorted(refusals):
        log.warning(f"{path}, row {line} is refused: {reason}.")
    return taken, len(refusals)


def _sheets(path: Path) -> Iterable[Iterable[tables.Row]]:
    if _is_workbook(path):
        return (sheet.rows for sheet in tables.read_xlsx(path))
    try:
        return [list(tables.read_csv(path, "utf-8"))]
    except UserError as error:  # whose advice may name settings that a review does not have
        raise UserError(error.cause, "Save the review as .xlsx, or as CSV in UTF-8.") from None


def _read_answers(path: Path) -> dict[str, list[Answer]]:
    """The rows that a person has edited or marked, by their file. Rows and columns may be moved, added or deleted."""
    answers, has_header = defaultdict(list), False
    for rows in _sheets(path):
        header: list[str] = []
        for line, cells in tables.filled(rows):
            if not header:
                names = [cell.strip().lower() for cell in cells]
                header = names if {"translation", "approve", "id"} <= set(names) else []
                has_header = has_header or bool(header)
                continue
            row = defaultdict(str, zip(header, map(text_of, cells), strict=False))
            if not _ID.fullmatch(row["id"].strip()):
                raise UserError(f"{path}, row {line}: its id is missing or changed.", "Restore it, or delete the row.")
            file_id, group, source, text, repetition = row["id"].strip().split(":")
            about: dict[str, str] = {name: row[name] for name in ("language", "source") if name in header}
            typed, mark = row["translation"], row["approve"].strip()
            answer = Answer(line, group, source, text, int(repetition), typed, mark, about)
            if mark.lower() not in _NO or _text_hash(typed) != text:
                answers[file_id].append(answer)
    if not has_header:
        raise UserError(f"{path} lacks the headings translation, approve and id.", "Give a file that mt review wrote.")
    return answers


def _apply(target: Target, answers: Sequence[Answer]) -> Iterator[tuple[int, str]]:
    """Gives the row and the reason of each refusal."""
    output, comparison = Output(target.path), target.compare()
    document, indexes = comparison.old_output or comparison.given, _indexes_by_source(comparison)
    rows_at: defaultdict[int, list[tuple[Answer, Replacement]]] = defaultdict(list)
    for answer in answers:
        index = next(iter(indexes.get((answer.group, answer.source), [])[answer.repetition :]), None)
        old = None if index is None else comparison.translations.get(index)
        if index is None or old is None or not comparison.is_in_output(old):
            yield answer.line, "its source has changed since, or its translation is gone"
        elif isinstance(found := _replacement(answer, target, comparison.document.units[index], old.text), str):
            yield answer.line, found
        else:
            rows_at[old.place].append((answer, found))
    for place, rows in list(rows_at.items()):
        if len({replacement for _, replacement in rows}) > 1:
            yield from ((answer.line, "another row answers the same text otherwise") for answer, _ in rows)
            del rows_at[place]
    replacements = {place: rows[0][1] for place, rows in rows_at.items()}
    for place in _misfits(document, replacements):
        yield from ((answer.line, f"its markup would damage {target.path}") for answer, _ in rows_at[place])
        del replacements[place]
    if replacements:
        result, entries = read_back(document, replacements), comparison.entries()
        for place, replacement in replacements.items():
            source, text = rows_at[place][0][0].source, short_hash(result.text_of(result.units[place]))
            entries[place] = entries[place]._replace(
                source=source, text=text, by_machine=False, note=replacement.summary
            )
        record = None if document.has_notes else comparison.record_with(list(entries.values())).content()
        output.write_merged(result.file.content, record, None)


def _replacement(answer: Answer, target: Target, unit: Unit, old_text: str) -> Replacement | str:
    """Or the reason to refuse the row."""
    about = {"language": target.direction.target_lang, "source": _shown(unit, unit.source)}
    if any(short_hash(cell) != short_hash(about[name]) for name, cell in answer.about.items()):
        return "its language or source is not that of its id. Sort whole rows, and edit only the translation"
    if answer.approve.lower() not in _YES | _NO:
        return f"{answer.approve!r} is neither yes nor no. Approve with x"
    if not answer.translation.strip():
        return "its translation is empty"
    current, typed = _text_hash(_shown(unit, old_text)), _text_hash(answer.translation)
    text = old_text if typed == current else _as_in_the_file(unit, old_text, answer.translation)
    if current != answer.text and text != old_text:
        return f"its translation has been changed in {target.path} since"
    if "??" in answer.translation and "??" not in unit.source + old_text:  # as Excel's plain CSV has for other scripts
        return "it has question marks in place of letters. Save the review as .xlsx, or as CSV in UTF-8"
    if text != old_text and (tag := unpaired_tag(about["source"], answer.translation)):
        return f"its translation does not open and close {tag} equally often"
    fault = placeholder_fault(unit.source, text, unit.syntax, unit.is_plural_form)
    if fault and text != old_text:
        return f"its translation {fault}"
    if fault:
        log.warning(f"{target.path}, {name_of(unit)!r} is approved, although it {fault}.")
    return Replacement(text, summary=APPROVED if fault else "", is_approved=True)


def _misfits(document: Document, replacements: Mapping[int, Replacement]) -> list[int]:
    """The places of the texts that the file cannot hold, as with a tag that is never closed. Found by halving."""
    try:
        if replacements:
            read_back(document, replacements)
        return []
    except (Failure, etree.XMLSyntaxError):
        places = list(replacements)
    if len(places) == 1:
        return places
    halves = ({place: replacements[place] for place in half} for half in (places[::2], places[1::2]))
    return [place for half in halves for place in _misfits(document, half)]
