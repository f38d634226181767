"""The `data` section: which text to learn from, and how it is cleaned."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from mt.config.fields import Count, Language, Names, Section, as_list, setting


class CorpusConfig(Section):
    """One corpus: either `path`, or `source` and `target`. A bare file name stands for `path`."""

    path: str | None = setting(None, "A TSV, CSV, xlsx, JSON Lines, TMX, XLIFF, PO or MO file, a folder or a pattern.")
    source: str | None = setting(None, "A text file with one sentence on each line, or a catalogue of one language.")
    target: str | None = setting(None, "Its translation, line for line or key for key.")
    source_lang: Language | None = setting(None, "Overrules `data.source_lang` for this corpus.")
    target_lang: Language | None = setting(None, "Overrules `data.target_lang` for this corpus.")
    source_column: str | None = setting(None, "Overrules `data.source_column`.")
    target_column: str | None = setting(None, "Overrules `data.target_column`.")
    encoding: str | None = setting(None, "Overrules `data.encoding`.")
    align: bool | None = setting(None, "Overrules `data.align`.")
    weight: Annotated[float, Field(gt=0, le=1000)] = setting(1.0, "How many times an epoch holds each pair.")
    synthetic: bool = setting(False, "The sources are machine-made. They are tagged, and never held out.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"path": str(value)} if isinstance(value, str | Path) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [bool(self.path), bool(self.source), bool(self.target)] not in ([True, False, False], [False, True, True]):
            raise ValueError("needs either `path`, or both `source` and `target`")
        return self


Corpora = Annotated[list[CorpusConfig], BeforeValidator(as_list)]


class CleaningConfig(Section):
    """Which training pairs are dropped."""

    empty: bool = setting(True, "Drop pairs with an empty side.")
    duplicates: bool = setting(True, "Keep only the first of equal pairs with one target language.")
    copies: bool = setting(True, "Drop pairs whose target is their source.")
    script: bool = setting(True, "Drop pairs with a side wholly in a script that is rare on that side.")
    overlap: bool = setting(
        True, "Drop pairs with a validation or test source, whatever its case and punctuation, also turned round."
    )
    swapped: bool = setting(True, "Drop pairs whose two sides are each in the language of the other.")
    misaligned: bool = setting(True, "Drop pairs whose sides do not translate each other, judged from the corpus.")
    max_characters: Count | None = setting(
        1000, "Split pairs with a longer side into sentences, or else drop them. `null` keeps them."
    )
    max_ratio: Annotated[float, Field(gt=1)] | None = setting(
        3.0, "Drop pairs whose length ratio is this many times off the corpus's median. `null` keeps them."
    )


class NormalizationConfig(Section):
    """Applied to both sides in training, stored with the model, and applied to what it translates."""

    nfc: bool = setting(False, "Compose accents with their letters (Unicode NFC).")
    characters: dict[Annotated[str, Field(min_length=1)], str] = setting(
        {}, 'Spellings to replace, such as `{"’": "\'"}`.'
    )


class DataConfig(Section):
    """The text to learn from."""

    train: Corpora = setting([], "Training corpora.")
    valid: Corpora = setting([], "Validation corpora. Without any, training pairs are held out.")
    test: Corpora = setting([], "Corpora to score when training ends.")
    monolingual: Names = setting(
        [], "Text in the target language to back-translate or, with a teacher, in the source language."
    )
    dictionary: Corpora = setting([], "Word lists, whose entries are taught within the corpus's sentences.")
    source_lang: Language | None = setting(None, "The language to translate from. Read from the files if unset.")
    target_lang: Language | None = setting(None, "The language to translate into. Read from the files if unset.")
    align: bool = setting(
        False, "Training sources and targets are documents, or folders of them: pair their sentences."
    )
    both_directions: bool = setting(False, "Also train, validate and test on each corpus turned round.")
    source_column: str | None = setting(None, "A table's source column: its heading, or its number from 1.")
    target_column: str | None = setting(None, "A table's target column.")
    encoding: str = setting("utf-8", "The encoding of text files that have no byte-order mark.")
    letters: str | None = setting(
        None, "Signs and digits that are letters in these languages, such as `+`. Unset: found in the corpus."
    )
    root: str | None = setting(None, "A folder or URL under which the files' names are looked up.")
    checksums: dict[str, str] = setting({}, "The SHA-256 of files, by name. Required for those under a URL.")
    cache: Path | None = setting(None, "Where downloads and token ids are kept. Unset: `mt` in the user's cache.")
    temperature: Annotated[float, Field(ge=1)] = setting(
        2.0, "With several directions, each is sampled in proportion to its size to the power 1/temperature."
    )
    cleaning: CleaningConfig = CleaningConfig()
    normalization: NormalizationConfig = NormalizationConfig()
