"""The stored form of a model: `config.yaml`, the tokenizer and the weights. It holds no code and no pickle."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field
from safetensors import SafetensorError, safe_open

from mt import languages
from mt.checks.names import KnownWords
from mt.config.loading import check, read_yaml, to_yaml
from mt.config.sections import DecodingConfig, EvaluationConfig, ModelConfig, NormalizationConfig, Section
from mt.errors import UserError
from mt.languages import Direction
from mt.storage import migrate
from mt.storage.atomic import write_atomically
from mt.storage.checksums import CHECKSUMS, changed_files, checksums_of, read_checksums, replace_file
from mt.text.normalization import normalize, text_hash
from mt.text.spelling import Spelling
from mt.tokenizer.tokenizer import Tokenizer

log = logging.getLogger(__name__)

CONFIG = "config.yaml"
WEIGHTS = "model.safetensors"
SOURCE_HASHES = "source_hashes.npy"
KNOWN_WORDS = "known_words.npy"  # their hashes, if the model keeps names
BASE = "base"  # the published network that a fine-tuned model's weights change
_MOST_SOURCE_HASHES = 1_000_000  # 8 MB, about the size of a small model
_MENDING = "Restore it from a copy. If you have its run folder, run the same `mt train` or `mt export` again."

Weights = Mapping[str, NDArray[Any]]


class ModelMetadata(Section):
    """What `config.yaml` holds."""

    format: int = migrate.FORMAT
    engine: Literal["torch", "ctranslate2", "transformers"] = "torch"
    directions: list[tuple[str, str]]
    length_ratio: float  # target tokens for each source token in training; the largest of the directions
    longest_source: int  # in tokens; the model has seen too few longer sentences to be trusted with them
    reads_terms: bool = False  # it has learned to use a term's translation that stands in the source
    reads_matches: bool = False  # and to use a near match that stands beside it
    reads_titles: bool = False  # its corpus has enough Title Case that such a text need not be lowered
    keeps_names: bool = False  # a capitalised word that it never saw is a name, and must be in the translation
    keeps_first_words: bool = False  # also at the start of a sentence
    keeps_first_capital: bool = False  # a translation begins with a capital if its source does
    name_ending: int = 1  # how many of a name's last letters may change, as in Praha and Praze
    failure_rates: dict[str, float] = Field(default_factory=dict)  # of its corpus's translations, for each check
    quality: dict[str, float] = Field(default_factory=dict)  # the weights of its estimate of a translation's chrF
    spelling: dict[str, Spelling] = Field(default_factory=dict)  # for languages with letters or stops of their own
    model: ModelConfig
    normalization: NormalizationConfig = NormalizationConfig()
    decoding: DecodingConfig = DecodingConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @property
    def source_langs(self) -> list[str]:
        return list(dict.fromkeys(source for source, _ in self.directions))

    @property
    def target_langs(self) -> list[str]:
        return list(dict.fromkeys(target for _, target in self.directions))

    def target_lang(self, wanted: str | None) -> str:
        """The model's own code for the language asked for."""
        offered = self.target_langs
        matches = languages.best_offers(wanted, offered) if wanted and offered != [languages.UNKNOWN] else offered
        if len(matches) != 1:
            advice = "Use another model for $wanted."
            if len(offered) > 1:
                advice = "Choose one of them with $to" + (", in place of $wanted." if wanted else ".")
            raise UserError(f"this model translates into {languages.listed(offered, wanted)}.", advice, wanted=wanted)
        return matches[0]

    def from_language(self, wanted: str, known: Sequence[str] = ()) -> "ModelMetadata":
        """With only the directions from this language. A model that names none takes any, or any that is `known`."""
        offered = list(known) if self.source_langs == [languages.UNKNOWN] else self.source_langs
        matches = languages.best_offers(wanted, offered) if offered else [wanted]
        if len(matches) != 1 and languages.UNKNOWN not in offered:
            advice = "Give one of them as $source_lang." if len(offered) > 1 else "Use another model for $wanted."
            raise UserError(f"this model translates from {languages.listed(offered, wanted)}.", advice, wanted=wanted)
        source = matches[0] if matches else wanted
        directions = [(source, target) for own, target in self.directions if own in (source, languages.UNKNOWN)]
        return self.model_copy(update={"directions": list(dict.fromkeys(directions))})

    def spelling_of(self, language: str) -> Spelling:
        """For an unknown language, that of all. A sign that normalisation turns into a letter is one already."""
        respelled = (old for old, new in self.normalization.characters.items() if len(old) == 1 and new.isalpha())
        spelling = Spelling(letters="".join(each for each in respelled if not each.isalpha() and not each.isspace()))
        for own, each in self.spelling.items():
            if languages.UNKNOWN in (own, language) or languages.compatible(own, language):
                spelling |= each
        return spelling

    def direction(self, wanted: str | None) -> Direction:
        """Into the language asked for. If the model translates into it from several, the source's is unknown."""
        target_lang = self.target_lang(wanted)
        sources = [source for source, target in self.directions if target == target_lang]
        return Direction(sources[0] if len(sources) == 1 else languages.UNKNOWN, target_lang)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    metadata: ModelMetadata
    tokenizer: Tokenizer
    published: Path | None = None  # where the network lies, if the folder holds only what mt made of its tokenizer

    @property
    def network(self) -> Path:
        """For a model that runs in transformers, the folder that transformers loads."""
        return self.published or (self.path / BASE if self.is_tuned else self.path)

    @property
    def is_tuned(self) -> bool:
        """Whether its weights are changes to a published network."""
        return not self.published and not (self.path / "config.json").is_file()

    def refuse_export(self) -> None:
        if self.metadata.engine == "ctranslate2":
            raise UserError(f"{self.path} is an exported model.", "Give the run or model folder that it was made from.")

    def weights(self) -> Weights:
        self.refuse_export()
        try:
            return safetensors.numpy.load_file(self.path / WEIGHTS)
        except (SafetensorError, OSError) as error:
            raise UserError(f"{self.path / WEIGHTS} is missing or damaged ({error}).", _MENDING) from None

    def known_words(self) -> KnownWords | None:
        if not self.metadata.keeps_names:
            return None
        try:
            return KnownWords(np.load(self.path / KNOWN_WORDS))
        except (ValueError, EOFError, FileNotFoundError):
            raise UserError(f"{self.path / KNOWN_WORDS} is missing or damaged.", _MENDING) from None

    def count_seen(self, sources: Sequence[str]) -> int:
        """How many of these were training sources. Past a million pairs only a sample is known, so: at least."""
        hashes = [text_hash(normalize(source, self.metadata.normalization)) for source in sources]
        return int(np.isin(np.array(hashes, np.uint64), read_source_hashes(self.path)).sum())


def find_model(path: Path) -> Path:
    """The folder that holds the model. `path` is a model folder, an exported one, or a run folder."""
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Give the folder that training wrote, or hf:NAME for the hub.")
    if path.is_file():
        raise UserError(f"{path} is a file, not a model folder.", "Text to translate goes after -i.")
    if not (path / "run.json").is_file():
        return path
    if not (path / "model" / CONFIG).is_file():
        raise UserError(f"{path} has no model yet.", "It appears at the run's first validation.")
    return path / "model"


def read_metadata(path: Path) -> ModelMetadata:
    """Of a model folder, which is checked for damage."""
    refuse_damage(path)
    if _is_edited(path):
        log.warning(f"{path / CONFIG} has been edited or cut short. If that is meant, delete {path / CHECKSUMS}.")
    stored = read_yaml(path / CONFIG) if (path / CONFIG).is_file() else {}
    if not stored and (path / WEIGHTS).is_file():
        raise UserError(f"{path / CONFIG} is missing or empty.", _MENDING)
    if "format" not in stored:
        raise UserError(
            f"{path} is not a model folder: it has no {CONFIG} of mt's.", "Give the folder that training wrote."
        )
    if str(stored["format"]) not in migrate.READABLE_FORMATS:
        raise UserError(f"{path} has model format {stored['format']}, which this version cannot read.", "Upgrade mt.")
    return check(ModelMetadata, migrate.metadata(stored), path / CONFIG)


def read_source_hashes(path: Path) -> NDArray[np.uint64]:
    """Empty if the user has deleted them."""
    try:
        return np.load(path / SOURCE_HASHES) if (path / SOURCE_HASHES).is_file() else np.zeros(0, np.uint64)
    except (ValueError, EOFError):
        raise UserError(f"{path / SOURCE_HASHES} is damaged.", "Delete it. Only a warning needs it.") from None


def damaged_files(path: Path) -> list[Path]:
    """Those that do not have their checksums. The user may delete the sources' hashes, and edit the config."""
    excused = {SOURCE_HASHES: not (path / SOURCE_HASHES).exists(), CONFIG: _is_edited(path)}
    return [path / name for name in changed_files(path) if not excused.get(name)]


def _is_edited(path: Path) -> bool:
    """Overwriting keeps a file's size, and editing seldom does."""
    sizes = {size for size, _ in read_checksums(path).get(CONFIG, [])}
    return (
        bool(sizes) and (path / CONFIG).is_file() and all(size not in sizes for size, _ in checksums_of(path / CONFIG))
    )


def sound_weights(path: Path) -> bytes | None:
    """The content of the folder's weights file, unless that is missing or damaged."""
    try:
        with safe_open(path / WEIGHTS, "np"):
            return None if WEIGHTS in changed_files(path, only=[WEIGHTS]) else (path / WEIGHTS).read_bytes()
    except (SafetensorError, OSError):
        return None


def refuse_damage(path: Path) -> None:
    if damaged := damaged_files(path):
        raise UserError(
            f"{damaged[0]} is missing or damaged.",
            f"{_MENDING} If you have changed it on purpose, delete $checksums.",
            checksums=path / CHECKSUMS,
        )


def write_metadata(path: Path, metadata: ModelMetadata) -> None:
    note = f"# To edit this file, delete {CHECKSUMS}.\n"
    replace_file(path, CONFIG, (note + to_yaml(metadata.model_dump(mode="json"))).encode())


def write_tokenizer(path: Path, tokenizer: Tokenizer) -> None:
    for name, content in tokenizer.files.items():
        write_atomically(path / name, content)


def write_weights(path: Path, weights: Weights) -> None:
    replace_file(path, WEIGHTS, safetensors.numpy.save(dict(weights)))


def write_source_hashes(path: Path, hashes: NDArray[np.uint64]) -> None:
    _write_array(path / SOURCE_HASHES, np.sort(hashes)[:_MOST_SOURCE_HASHES])


def write_known_words(path: Path, words: KnownWords) -> None:
    _write_array(path / KNOWN_WORDS, words.hashes)


def _write_array(file: Path, array: NDArray[Any]) -> None:
    content = BytesIO()
    np.save(content, array)
    replace_file(file.parent, file.name, content.getvalue())
