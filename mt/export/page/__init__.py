"""The page that translates in a browser, and the libraries that it runs on."""

import re
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pooch

from mt import languages
from mt.errors import Failure
from mt.files import digest
from mt.languages import Direction
from mt.storage.cache import cache_folder, cached
from mt.storage.model_folder import ModelMetadata
from mt.text.spelling import USUAL_STOPS

# Each release's address and SHA-256, and the files taken from it. Some hosts do not know .mjs, so those are renamed.
RELEASES = [
    (
        "https://registry.npmjs.org/onnxruntime-web/-/onnxruntime-web-1.31.1.tgz",
        "bdccdb9fbb9ab537247c0c734e9b1d2b1b338b4f2a09faa58f0dc1cfa27c312c",
        {"dist/ort.wasm.bundle.min.mjs": "onnxruntime.js", "dist/ort-wasm-simd-threaded.wasm": "onnxruntime.wasm"},
    ),
    (
        "https://registry.npmjs.org/@huggingface/tokenizers/-/tokenizers-0.2.0.tgz",
        "2800014c83b8186b2e4210c20672f1fb65a12cef85d7e95e0f2003e022611b4a",
        {"dist/tokenizers.min.mjs": "tokenizers.js", "LICENSE": "tokenizers.LICENSE.txt"},
    ),
]
_HERE = Path(__file__).parent


def write_page(out: Path, metadata: ModelMetadata, prefixes: Mapping[Direction, list[int]], suffix: str) -> None:
    """Into a folder that holds the tokenizer, and the graphs, whose names end in `suffix`."""
    (out / "runtime").mkdir()
    for path in runtime().glob("*.*"):
        if path.suffix != ".json":  # the cache's own
            shutil.copyfile(path, out / "runtime" / path.name)
    for path in _HERE.glob("*.js"):
        shutil.copyfile(path, out / path.name)
    names = {
        "page": "page.js",
        "translator": "translator.js",
        "runtime": "runtime/onnxruntime.js",
        "tokenizers": "runtime/tokenizers.js",
        "wasm": "runtime/onnxruntime.wasm",
        "encoder": f"onnx/encoder_model{suffix}.onnx",
        "decoder": f"onnx/decoder_model_merged{suffix}.onnx",
        "tokenizer": "tokenizer.json",
        "generation": "generation_config.json",
    }
    files = {
        key: {"url": f"./{name}?{digest(out / name)}", "bytes": (out / name).stat().st_size}
        for key, name in names.items()
    }
    directions = [
        {"source": _language(each.source_lang, metadata), "target": _language(each.target_lang, metadata), "tags": tags}
        for each, tags in prefixes.items()
    ]
    settings = metadata.model_dump(include={"longest_source", "length_ratio"})
    settings |= {"max_length": metadata.model.max_length, "directions": directions, "files": files}
    template = jinja2.Template((_HERE / "index.html").read_text("utf-8"), autoescape=True)
    (out / "index.html").write_bytes(template.render(settings=settings).encode())


def _language(code: str, metadata: ModelMetadata) -> dict[str, Any]:
    locale, stops = languages.locale(code), sorted(metadata.spelling_of(code).stops, key=len, reverse=True)
    own = ["".join(f"\\u{{{ord(sign):x}}}" for sign in stop) + r"(?![\p{L}\p{N}])" * stop.isascii() for stop in stops]
    usual = re.sub(r"\\p\{(?!Sentence)(?=\w\w)", r"\\p{Script=", USUAL_STOPS)
    return {
        "code": languages.for_bcp47(code),
        "name": locale.display_name if locale else languages.english_name(code),
        "direction": locale.text_direction if locale and not languages.parse(code).script else "auto",
        "stops": "|".join([*own, usual]),  # a pattern for JavaScript
        "separator": languages.sentence_separator(code),
    }


def runtime() -> Path:
    """The folder in the cache that holds the libraries."""
    return cached(cache_folder(None) / "downloads", RELEASES, _download)


def _download(folder: Path) -> None:
    pooch.get_logger().setLevel("WARNING")
    for url, sha256, names in RELEASES:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                archive = pooch.retrieve(url, f"sha256:{sha256}", path=scratch)
            except (OSError, ValueError) as error:
                cause = type(error).__name__ if isinstance(error, OSError) else "it has another checksum"
                raise Failure(
                    f"the page's runtime could not be downloaded from {url} ({cause}).",
                    "Check the network and any proxy, and export again. It is downloaded only once.",
                ) from None
            with tarfile.open(archive) as members:
                for member in members:
                    if name := names.get(member.name.removeprefix("package/")):
                        (folder / name).write_bytes(members.extractfile(member).read())  # type: ignore[union-attr]
