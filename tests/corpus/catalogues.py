"""Small files of the kinds that people have."""

import json

import polib

from tests.toys import toy_lines

EN, DE = toy_lines("valid.en"), toy_lines("valid.de")


def gettext_file(path, language, pairs, encoding="utf-8", **header):
    """A PO file, or an MO file if it is named so."""
    catalogue = polib.POFile(encoding=encoding)
    catalogue.metadata = {"Content-Type": f"text/plain; charset={encoding}", "Language": language, **header}
    catalogue.extend(polib.POEntry(msgid=source, msgstr=target) for source, target in pairs)
    path.parent.mkdir(parents=True, exist_ok=True)
    (catalogue.save_as_mofile if path.suffix == ".mo" else catalogue.save)(str(path))
    return path


def summary(mt, *arguments):
    return json.loads(mt("data", *arguments, "--json").out)


def kept(mt, *arguments):
    return [tuple(line.split("\t")) for line in mt("data", *arguments, "--out", "-").out.splitlines()]
