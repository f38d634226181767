"""What TMX and XLIFF have in common: safe parsing, and a segment with or without its inline codes.

Nothing is fetched. libxml2 refuses nesting deeper than 256 and entities that multiply the file's size.
"""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from xml.sax.saxutils import quoteattr

from lxml import etree

from mt.errors import UserError
from mt.files import open_bytes
from mt.formats.bad_units import tolerate
from mt.formats.document import File
from mt.markup.syntaxes.xliff import ENCLOSING

Element = Any
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_SAFE = {"resolve_entities": "internal", "no_network": True, "load_dtd": False, "huge_tree": False}

_STANDS_FOR_SOMETHING = {"ph", "x"}
_NAMESPACE = re.compile(r"""\s((xmlns:[\w.-]+)=(?:"[^"<&]*"|'[^'<&]*'))""")
_UNREADABLE = "mt-unreadable"


class _Malformed(UserError):
    pass


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = error.msg.split(", line ")[0].split(", use ")[0].split(", see ")[0].strip()
        raise _Malformed(
            f"{path}, line {error.lineno or 1}: not well-formed XML, or past a limit: {cause}.",
            "Correct it there, or export the file again.",
        ) from None


def parse(file: File) -> Any:
    """The whole document, for changing it."""
    with _reporting(file.path):
        return etree.parse(BytesIO(file.content), etree.XMLParser(strip_cdata=False, **_SAFE))


def stream_elements(path: Path, root: str, *names: str) -> Iterator[Element]:
    """The elements with these names, in any namespace. Each is freed when the next is asked for.

    In the place of one that is not well-formed comes an empty one, for which `is_unreadable` holds.
    """
    count = 0
    with open_bytes(path) as stream:
        try:
            with _reporting(path):
                for element in _streamed(stream, path, root, names):
                    count += 1
                    yield element
        except _Malformed as error:
            mended = BytesIO(_without_bad_elements(File.read(path), names, error))
            with _reporting(path):
                yield from islice(_streamed(mended, path, root, names), count, None)


def _streamed(stream: BinaryIO, path: Path, root: str, names: Sequence[str]) -> Iterator[Element]:
    events = etree.iterparse(stream, tag=[f"{{*}}{each}" for each in names], **_SAFE)
    for _, element in events:
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]
    require_root(path, events.root, root)


def _without_bad_elements(file: File, names: Sequence[str], error: UserError) -> bytes:
    """Each element is parsed alone, since libxml2's own recovery damages the text after a fault. No line moves."""
    codec = "utf-16" if file.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "latin-1"
    text = file.content.decode(codec, "replace")  # Latin-1 gives any other encoding's bytes back as they were
    either = "|".join(names)
    declaration = text[: text.index("?>") + 2] if "<?xml" in text[:10] and "?>" in text[:200] else ""
    namespaces = " ".join({name: whole for whole, name in _NAMESPACE.findall(text)}.values())
    bad = count = 0

    def checked(match: re.Match[str]) -> str:
        nonlocal bad, count
        count += 1
        try:
            etree.fromstring(f"{declaration}<a {namespaces}>{match[0]}</a>".encode(codec), etree.XMLParser(**_SAFE))
        except etree.XMLSyntaxError:
            bad += 1
            return f'<{match[1]} {_UNREADABLE}="yes"/>' + "\n" * match[0].count("\n")
        return match[0]

    text = re.sub(rf"(?s)<({either})(?=[\s>])(?:[^<]++|<(?!/?(?:{either})[\s>]))*+</\1\s*>", checked, text)
    tolerate(error, bad, count)
    return text.encode(codec)


def is_unreadable(element: Element) -> bool:
    return element.get(_UNREADABLE) is not None


def require_root(path: Path, element: Element, expected: str) -> None:
    if name(element) != expected:
        raise UserError(f"{path} is not {expected.upper()}: its top element is <{name(element)}>.", "Check the file.")


def namespace(element: Element) -> str:
    """In braces, as it stands before a name."""
    return str(element.tag).removesuffix(name(element))


def name(element: Element) -> str:
    """The name without its namespace, or nothing for a comment."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element, wanted: str) -> str:
    """An attribute's value, whatever its namespace."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == wanted), "")


def content(element: Element) -> str:
    """What stands between an element's tags, as XML."""
    whole: str = etree.tostring(element, encoding="unicode", with_tail=False)
    return whole[whole.index(">") + 1 : whole.rindex("<")] if len(element) or element.text else ""


def set_content(element: Element, xml: str) -> None:
    """The inverse of `content`, for an empty element."""
    names = " ".join(f"xmlns{f':{prefix}' if prefix else ''}={quoteattr(uri)}" for prefix, uri in element.nsmap.items())
    parsed = etree.fromstring(f"<content {names}>{xml}</content>", etree.XMLParser(strip_cdata=False, **_SAFE))
    element.text = parsed.text
    element.extend(parsed)


def plain_text(element: Element | None) -> str:
    """A segment's words. A code between two of them becomes a space, and all other codes vanish."""
    if element is None:
        return ""
    text: str = element.text or ""
    for child in element:
        tail = child.tail or ""
        if name(child) in ENCLOSING and not child.get("mtype", "").endswith("deleted"):
            text += plain_text(child)
        elif name(child) in _STANDS_FOR_SOMETHING and text[-1:].isascii() and tail[:1].isalnum():
            text += " "
        text += tail
    return text
