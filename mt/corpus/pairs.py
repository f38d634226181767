"""A corpus to read, and what reading it yields."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pooch

from mt.cache import cache_folder
from mt.config.sections import CorpusConfig, DataConfig
from mt.errors import UserError
from mt.files import digest


class Pair(NamedTuple):
    source: str
    target: str
    source_lang: str
    target_lang: str
    file: str
    line: int
    skip: str = ""  # why the file itself rules the pair out, such as "fuzzy"
    tagged: tuple[str, str] | None = None  # both sides again with their inline codes, if they have any
    context: str | None = None  # of an entry in a catalogue
    form: int | None = None  # which plural form it is


@dataclass(frozen=True)
class Corpus:
    """One file that holds both languages, or two aligned files."""

    files: tuple[Path, ...]
    source_lang: str | None = None
    target_lang: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    encoding: str = "utf-8"
    weight: float = 1.0
    synthetic: bool = False
    all_plural_forms: bool = False  # training takes only the singular and the first plural


def locate(corpus: CorpusConfig, data: DataConfig) -> Corpus:
    """Find or download the files, and fill in what the corpus leaves to the `data` section."""
    return Corpus(
        tuple(fetch(name, data) for name in (corpus.path, corpus.source, corpus.target) if name),
        corpus.source_lang or data.source_lang,
        corpus.target_lang or data.target_lang,
        corpus.source_column or data.source_column,
        corpus.target_column or data.target_column,
        corpus.encoding or data.encoding,
        corpus.weight,
        corpus.synthetic,
    )


def fetch(name: str, data: DataConfig) -> Path:
    """The local path of a file under `data.root`, checked against its checksum if it has one."""
    checksum = data.checksums.get(name, "").removeprefix("sha256:").lower()
    if not Path(name).is_absolute():
        url = name if "://" in name else f"{(data.root or '.').rstrip('/')}/{name}"
        if url.startswith(("http://", "https://")):
            return _download(url, name, checksum, cache_folder(data.cache) / "downloads")
    path = Path(data.root or "").expanduser() / Path(name).expanduser()
    if checksum and digest(path) != checksum:
        raise UserError(
            f"{path} does not have the SHA-256 given in data.checksums.", "Check that it is the right file."
        )
    return path


def _download(url: str, name: str, checksum: str, folder: Path) -> Path:
    if not checksum:
        raise UserError(f"{url} needs a checksum.", "Add `$name: <its SHA-256>` under $data.checksums.", name=name)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, f"sha256:{checksum}", Path(name).name, folder / checksum[:16]))
    except ValueError:
        raise UserError(f"{url} does not have the SHA-256 given in data.checksums.", "Check both.") from None
    except OSError as error:
        raise UserError(
            f"{url} could not be downloaded ({type(error).__name__}).",
            "Check the address and the network, or point to a local copy with $data.root.",
        ) from None
