"""Word's documents. A unit is a paragraph: of the body, a table, a text box, a header, a footer or a note.

Its text is spelled as a little XML, such as `See <g id="3f9a1c">this</g><footnoteReference/>`. A `g` is a stretch with
other formatting than most of the paragraph. Any other element stands for the paragraph's next one of that name, since
Word gives links, pictures and notes new numbers whenever it saves.
"""

import copy
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from io import BytesIO
from itertools import count, groupby
from typing import NamedTuple
from xml.sax.saxutils import escape

from lxml import etree

from mt.errors import UserError
from mt.formats import xml
from mt.formats.document import MAX_DOCUMENT_BYTES, Document, File, Replacement, Unit
from mt.formats.workbooks import with_parts
from mt.formats.xml import Element
from mt.languages import UNKNOWN, Direction, for_bcp47
from mt.markup.placeholders import OrderedCode
from mt.markup.segments import Code, Segment
from mt.markup.syntaxes.xml import Node, Xml
from mt.storage.cache import fingerprint

_MOST_UNPACKED_BYTES = 2 * MAX_DOCUMENT_BYTES  # pictures hardly shrink, and text is a small part
_BREAKS = {"tab", "br", "cr"}
_PART = re.compile(r"word/(document|header|footer|footnotes|endnotes|styles)\d*\.xml")
_CONTAINERS = {"hyperlink", "sdt", "sdtContent", "smartTag", "customXml", "ins", "moveTo", "dir", "bdo"}
_TRACES_OF_EDITING = {"proofErr", "lastRenderedPageBreak", "softHyphen"}
_SHOWN_OBJECTS = {"field", "fldSimple", "oMath", "sym", "code"}
_FIELD_OF_PROSE = re.compile(r"\s*(?:HYPERLINK|TOC)\b", re.IGNORECASE)  # Word computes what any other shows
_CODE_STYLE = re.compile(r"(?i:verbatim|preformatted)|Code")


class _Runs(Xml):
    def code(self, element: Node, spelling: str) -> Code:
        if element.name in _BREAKS:
            return Code(spelling, "break")
        return OrderedCode(spelling, "placeholder" if element.name in _SHOWN_OBJECTS else "tag")

    def parse(self, string: str) -> Segment:
        """Several links keep their order, which alone tells them apart."""
        segment = super().parse(string)
        names = Counter(code.text for code in segment.codes if code.role == "opening" and not code.name)
        codes = (OrderedCode(**vars(code)) if names[code.text] > 1 else code for code in segment.codes)
        return Segment(segment.text, tuple(codes))


_RUNS = _Runs()


class _Piece(NamedTuple):
    spelling: str
    format: str | None = None  # for text, the id of its run's properties


class _Paragraph:
    def __init__(self, element: Element, fields: list[str | None]) -> None:
        """`fields` are those that are open: each one's instruction so far, or None once it shows prose."""
        self.element, self._namespace, self._fields = element, xml.namespace(element), fields
        self.formats: dict[str, Element | None] = {}
        self.objects: defaultdict[str, list[list[Element]]] = defaultdict(list)
        self._pieces: list[_Piece] = []
        self._last_object: list[Element] = []
        self._read(element)
        lengths = Counter[str]()
        for spelling, format in self._pieces:
            lengths[format or ""] += len(spelling.strip()) if format else 0
        self.usual_format = next((format for format, length in lengths.most_common(1) if length), None)

    def spelled(self) -> str:
        """Word divides text into runs at will, so neighbours that look alike are joined."""
        stretches = []
        for format, pieces in groupby(self._pieces, lambda piece: piece.format):
            text = "".join(piece.spelling for piece in pieces)
            stretches.append(text if format in (None, self.usual_format) else f'<g id="{format}">{text}</g>')
        return "".join(stretches)

    def _read(self, parent: Element) -> None:
        for child in filter(_is_content, parent):
            name = xml.name(child)
            if name == "r":
                for item in filter(_is_content, child):
                    self._read_item(item, child.find("{*}rPr"))
            elif name in _CONTAINERS and not self._is_in_a_field():
                self.objects[name].append([child])
                self._pieces.append(_Piece(f"<{name}>"))
                self._read(child)
                self._pieces.append(_Piece(f"</{name}>"))
            else:
                self._add_object(name, child)

    def _read_item(self, item: Element, properties: Element | None) -> None:
        name = xml.name(item)
        if name in ("t", "noBreakHyphen") and not self._is_in_a_field() and not _is_code(properties):
            self.formats[format := _id_of(properties)] = properties
            self._pieces.append(_Piece(escape(item.text or "") if name == "t" else "\u2011", format))
            return
        self._add_object({"t": "code", "fldChar": "field"}.get(name, name), item)
        mark = xml.attribute(item, "fldCharType")
        if mark == "begin":
            self._fields.append("")
        elif mark == "end":
            del self._fields[-1:]
        elif self._fields and (instruction := self._fields[-1]) is not None:
            shows_prose = mark == "separate" and _FIELD_OF_PROSE.match(instruction)
            self._fields[-1] = None if shows_prose else instruction + (item.text or "")

    def _is_in_a_field(self) -> bool:
        return any(field is not None for field in self._fields)

    def _add_object(self, name: str, element: Element) -> None:
        """All of a field that is not prose is one object, and so is code that is split over runs."""
        is_more_code = name == "code" and self._pieces[-1:] == [_Piece("<code/>")]
        if not self._last_object or not (self._is_in_a_field() or is_more_code):
            self._last_object = []
            self.objects[name].append(self._last_object)
            self._pieces.append(_Piece(f"<{name}/>"))
        self._last_object.append(element)

    def write(self, text: str, written_in: "_Paragraph") -> None:
        """`written_in` is the paragraph that the text is from, which gives its formatting. No object is ever lost."""
        self.formats |= written_in.formats
        containers = [group[0] for name in _CONTAINERS for group in self.objects[name]]
        for parent in (self.element, *containers):
            parent[:] = [child for child in parent if xml.name(child).endswith("Pr")]
        self._fill(self.element, etree.fromstring(f"<p>{text}</p>"), written_in.usual_format)
        for name, left_over in self.objects.items():
            while left_over and name not in _CONTAINERS:
                self._place(self.element, name)

    def _fill(self, parent: Element, content: Element, format: str | None) -> None:
        self._add_text(parent, content.text, format)
        for child in content:
            if child.tag in _CONTAINERS and self.objects[child.tag]:
                self._fill(self._place(parent, child.tag), child, format)
            elif self.objects[child.tag]:
                self._place(parent, child.tag)
            elif child.tag in _BREAKS:  # a reviewer has added it
                self._new_run(parent, None).append(parent.makeelement(self._namespace + child.tag))
            else:
                self._fill(parent, child, child.get("id", format))
            self._add_text(parent, child.tail, format)

    def _place(self, parent: Element, name: str) -> Element:
        """Move the next object of this name to the parent's end."""
        for element in self.objects[name].pop(0):
            run = element.getparent()
            is_in_a_run = run is not None and xml.name(run) == "r"
            (self._new_run(parent, run.find("{*}rPr")) if is_in_a_run else parent).append(element)
        return element

    def _add_text(self, parent: Element, text: str | None, format: str | None) -> None:
        if text:
            run = self._new_run(parent, self.formats.get(format or ""))
            etree.SubElement(run, f"{self._namespace}t", {xml.XML_SPACE: "preserve"}).text = text

    def _new_run(self, parent: Element, properties: Element | None) -> Element:
        run = etree.SubElement(parent, f"{self._namespace}r")
        if properties is not None:
            run.append(copy.deepcopy(properties))
        return run


def _is_content(element: Element) -> bool:
    name = xml.name(element)
    return bool(name) and not name.endswith("Pr") and name not in _TRACES_OF_EDITING


def _is_code(properties: Element | None) -> bool:
    styles = () if properties is None else properties.iterchildren("{*}rStyle", "{*}pStyle")
    return any(_CODE_STYLE.search(xml.attribute(style, "val")) for style in styles)


def _id_of(properties: Element | None) -> str:
    """The same for runs that look the same."""
    settings = [(xml.name(each), sorted(each.items())) for each in (() if properties is None else properties)]
    return fingerprint([setting for setting in settings if setting[0] not in ("lang", "noProof")])[:6]


def _paragraphs(root: Element) -> list[_Paragraph]:
    """Those that have text to translate."""
    for start in root.findall(".//{*}bookmarkStart"):  # Word puts this one where the last edit was
        if xml.attribute(start, "name") == "_GoBack":
            ends = (
                end for end in root.iter("{*}bookmarkEnd") if xml.attribute(end, "id") == xml.attribute(start, "id")
            )
            for mark in (start, *ends):
                mark.getparent().remove(mark)
    fields: list[str | None] = []
    paragraphs = [_Paragraph(element, fields) for element in root.iter(f"{xml.namespace(root)}p")]
    return [each for each in paragraphs if each.usual_format and not _is_code(each.element.find("{*}pPr"))]


class DocxDocument(Document):
    def __init__(self, file: File, direction: Direction) -> None:
        super().__init__(file, direction)
        try:
            archive = zipfile.ZipFile(BytesIO(file.content))
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise UserError(f"{file.path} unpacks to more than the limit of 400 MB.", "Divide it.")
            self._parts = {name: archive.read(name) for name in sorted(archive.namelist())}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
            self._parts = {}
        if not any(_PART.fullmatch(name) and "document" in name for name in self._parts):
            raise UserError(f"{file.path} is not a whole Word document.", "Save it again as .docx, without a password.")

    def _roots(self) -> Iterator[tuple[str, str, Element]]:
        """Each part's name, its kind, and its XML, which is parsed anew."""
        for part in filter(None, map(_PART.fullmatch, self._parts)):
            yield part[0], part[1], xml.parse(File(self.file.path / part[0], self._parts[part[0]])).getroot()

    @cached_property
    def units(self) -> list[Unit]:
        return [
            Unit(None, paragraph.spelled(), 0, _RUNS, series=kind, origin=paragraph)
            for _, kind, root in self._roots()
            for paragraph in _paragraphs(root)
        ]

    def remarks(self) -> set[str]:
        """Each part by its checksum, since a person may have changed anything about the layout."""
        return {str(zlib.crc32(content)) for content in self._parts.values()}

    def written(self, replacements: Mapping[int, Replacement]) -> File:
        indexes, parts = count(), {}
        for name, _, root in self._roots():
            for paragraph, index in zip(_paragraphs(root), indexes, strict=False):
                if new := replacements.get(index):
                    paragraph.write(new.text, new.kept.origin if new.kept else paragraph)
            if self.direction.target_lang != UNKNOWN:
                for language in root.iter(f"{xml.namespace(root)}lang"):  # which chooses the spelling checker
                    language.set(f"{xml.namespace(root)}val", for_bcp47(self.direction.target_lang))
            parts[name] = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
        return with_parts(self.file, parts)
