"""From a corpus's name in a config to files on this machine."""

from collections.abc import Iterable
from pathlib import Path

import pooch

from mt.config.sections import CorpusConfig, DataConfig
from mt.corpus.folders import Found, expand
from mt.corpus.pairs import Corpus
from mt.errors import UserError
from mt.files import digest
from mt.storage.cache import cache_folder


def locate(corpora: Iterable[CorpusConfig], data: DataConfig) -> Found:
    """Find or download the files. A folder or a pattern gives a corpus for each of its files."""
    found = [expand(_with_defaults(corpus, data)) for corpus in corpora]
    return Found(
        [corpus for each in found for corpus in each.corpora],
        {path: reason for each in found for path, reason in each.passed_over.items()},
    )


def _with_defaults(corpus: CorpusConfig, data: DataConfig) -> Corpus:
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
