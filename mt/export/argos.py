"""Writing a model as a package that Argos Translate and LibreTranslate install: a zip around a CTranslate2 model."""

import json
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sentencepiece import SentencePieceNormalizer, set_min_log_level
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec  # type: ignore[attr-defined]

from mt import languages
from mt.errors import UserError, require_extra
from mt.export.ctranslate2 import save_for_ctranslate2
from mt.export.export import Format, Options, Scorer
from mt.storage.model_folder import ModelFolder
from mt.storage.output import Output

_USAGE = """Install it with `argostranslate.package.install_from_path`. LibreTranslate then offers it too. Argos
Translate writes a space for each `_`."""


def write(original: ModelFolder, out: Path, options: Options) -> None:
    require_extra("ctranslate2,onnx", "Exporting to Argos Translate", "ctranslate2", "onnx")
    from mt.export.argos_splitter import splitter_graph

    (direction,), metadata, tokenizer = options.directions, original.metadata, original.tokenizer
    source, target = map(languages.for_argos, direction)
    if metadata.engine == "transformers":
        raise UserError("Argos Translate cannot tokenise for this family of models.", "Use $format ctranslate2.")
    if languages.UNKNOWN in direction:
        raise UserError(
            "an Argos package must name its two languages.", "Give $source_lang, or train with their codes."
        )
    if source == target:
        raise UserError(f"to Argos Translate, both languages are {source}.", "Use another $format.")
    if "_" in metadata.spelling_of(direction.target_lang).letters:
        raise UserError("Argos Translate writes a space for _, a letter of this language.", "Use another $format.")

    (out / "model").mkdir()
    save_for_ctranslate2(original, out / "model", options.quantization)
    # Argos can put a tag only before the target. But CTranslate2 can begin each source with a token, and adds the end.
    if tags := tokenizer.prefix(metadata.target_langs, direction):
        config = json.loads((out / "model/config.json").read_bytes())
        config |= {"add_source_bos": True, "bos_token": tokenizer.pieces[tags[0]]}
        (out / "model/config.json").write_text(json.dumps(config))
    (out / "sentencepiece.model").write_bytes(_respelling_tokenizer(original))
    (out / "minisbd").mkdir()
    splitter = splitter_graph("".join(tokenizer.pieces), metadata.spelling_of(direction.source_lang).stops)
    (out / "minisbd/splitter.onnx").write_bytes(splitter)
    names = {"from_name": languages.english_name(direction[0]), "to_name": languages.english_name(direction[1])}
    package = {"package_version": "1.0", "argos_version": "1.11.0", "from_code": source, "to_code": target, **names}
    (out / "metadata.json").write_text(json.dumps(package, indent=1))


def _respelling_tokenizer(original: ModelFolder) -> bytes:
    """The source's SentencePiece model, with `normalization.characters` among its own rules."""
    proto = ModelProto.FromString(original.tokenizer.files[original.tokenizer.FILES[0]])
    if characters := original.metadata.normalization.characters:
        set_min_log_level(2)
        spec = proto.normalizer_spec
        rules = SentencePieceNormalizer(normalizer_spec=spec).decompile() if spec.precompiled_charsmap else []
        compiled = SentencePieceNormalizer(norm_map=list((dict(rules) | characters).items()))
        spec.precompiled_charsmap = NormalizerSpec.FromString(
            compiled.serialized_normalizer_spec()
        ).precompiled_charsmap
    return bytes(proto.SerializeToString())


def load(folder: Path, threads: int | None) -> Scorer:
    import ctranslate2

    translator = ctranslate2.Translator(str(folder / "model"), compute_type="float32", intra_threads=threads or 0)
    pieces = json.loads((folder / "model/shared_vocabulary.json").read_bytes())
    tags = int(json.loads((folder / "model/config.json").read_bytes())["add_source_bos"])

    def score(sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        """As Argos gives them: without a tag or an end token."""
        read = [[pieces[index] for index in source[tags:-1]] for source in sources]
        written = [[pieces[index] for index in target[:-1]] for target in targets]
        return [sum(result.log_probs) for result in translator.score_batch(read, written)]

    return score


@contextmanager
def _package(out: Path) -> Iterator[Path]:
    """A folder to fill. Argos unpacks all packages side by side, so its name in the zip says the languages."""
    output = Output(out)
    if output.has_content or out.suffix != ".argosmodel":
        raise UserError(f"{out} already exists, or does not end in .argosmodel.", "Choose another $out.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield folder
        top = "mt-{from_code}_{to_code}".format(**json.loads((folder / "metadata.json").read_bytes()))
        with output.replaced() as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, top / path.relative_to(folder))


FORMAT = Format(write, load, "argostranslate", _USAGE, destination=_package, has_one_direction=True)
