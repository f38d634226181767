"""Every setting, its type and its meaning. `docs/configuration.md` is generated from this file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    number = r"(\d+(?:\.\d+)?)"
    parts = re.fullmatch(
        rf"(?:{number}d)?(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s?)?", value.replace(" ", "").lower()
    )
    if not parts or not parts.lastindex:
        raise ValueError("should be a duration such as 200s, 10m, 1h30m or 2d")
    return sum(float(part or 0) * unit for part, unit in zip(parts.groups(), (86400, 3600, 60, 1), strict=True))


def _pattern(value: str) -> str:
    try:
        regex.compile(value)
    except regex.error as error:
        raise ValueError(f"should be a regular expression ({error})") from None
    return value


def _switch(value: Any) -> Any:
    try:
        return value if value == "auto" else TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise ValueError("should be true, false or auto") from None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Language = Annotated[str, Field(pattern=r"^[\w@-]+$")]
Names = Annotated[list[str], BeforeValidator(_listed)]
Patterns = Annotated[list[Annotated[str, AfterValidator(_pattern)]], BeforeValidator(_listed)]
Precision = Literal["fp32", "bf16", "fp16"]


def chosen(default: Any, description: str) -> Any:
    """A setting that the recipe chooses, unless a preset or the user sets it."""
    return Field(default, description=description, json_schema_extra={"chosen": True})


def setting(default: Any, description: str) -> Any:
    return Field(default, description=description)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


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


Corpora = Annotated[list[CorpusConfig], BeforeValidator(_listed)]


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


class TokenizerConfig(Section):
    """The SentencePiece model that both languages share."""

    path: Path | None = setting(None, "Reuse the tokenizer in this folder, from `mt tokenizer` or a model.")
    type: Literal["bpe", "unigram", "char"] = chosen("bpe", "How text is cut into pieces. `unigram` with a dictionary.")
    vocab_size: Annotated[int, Field(ge=400, le=256_000)] = chosen(
        8000, "The number of pieces. It shrinks if the text has too few."
    )


class ModelConfig(Section):
    """The shape of the Transformer."""

    encoder_layers: Count = chosen(3, "Depth of the encoder.")
    decoder_layers: Count = chosen(1, "Depth of the decoder.")
    width: Count = chosen(128, "Size of each token's vector. A multiple of twice `heads`.")
    heads: Count = chosen(4, "Attention heads.")
    feed_forward: Count = chosen(256, "Inner size of the feed-forward blocks.")
    norm: Literal["pre", "post"] = setting("pre", "Normalise before each block, or after its residual sum.")
    activation: Literal["relu", "gelu", "swish", "swiglu"] = setting("swiglu", "The feed-forward non-linearity.")
    rotary: bool = setting(
        True, "Also rotate queries and keys by position. With post-norm, this replaces the added sinusoids."
    )
    bias: bool = setting(False, "Give the linear layers biases.")
    tied_embeddings: bool = setting(True, "One matrix for source, target and output, instead of three.")
    max_length: Annotated[int, Field(ge=16, le=4096)] = setting(
        256, "Most tokens on a side. Longer pairs are not trained on; longer input is split."
    )

    @property
    def adds_sinusoids(self) -> bool:
        """CTranslate2 can combine them with rotary positions only in a pre-norm model."""
        return self.norm == "pre" or not self.rotary


class TrainingConfig(Section):
    """The budget, and how it is spent. Of several budgets, the first to run out ends the run."""

    time: Duration | None = setting(None, "Wall time of the whole command, summed over restarts: 200s, 10m, 2h.")
    steps: Count | None = setting(None, "Number of updates.")
    epochs: Annotated[float, Field(gt=0)] | None = setting(None, "Passes over the training data.")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = setting(1, "Decides initial weights, data order and dropout.")
    precision: Precision = chosen("fp32", "Number type of the matrix products. Weights stay in fp32.")
    batch_tokens: Count = chosen(1500, "Most target tokens in an update, over all processes.")
    micro_batch_tokens: Count = chosen(
        8000, "Most padded tokens in one pass. Passes accumulate into an update. Halved when memory runs out."
    )
    compile: Annotated[Literal["auto"] | bool, BeforeValidator(_switch)] = setting(
        "auto", "`true` uses `torch.compile`, with CUDA graphs on a GPU. `auto` is the same as `false`."
    )
    optimizer: Literal["muon", "adam"] = setting("muon", "For the layers' matrices. All else always uses Adam.")
    rank: Annotated[int, Field(ge=0, le=1024)] = chosen(
        0, "For a published model: tune changes of this rank (LoRA) instead of all its layers' weights. 0 tunes all."
    )
    related_lang: Language | None = setting(
        None, "For a published model: a new language's tag starts from this one's. Unset: one of the same region."
    )
    muon_rate: Annotated[float, Field(gt=0)] = chosen(0.01, "Peak learning rate of Muon.")
    adam_rate: Annotated[float, Field(gt=0)] = chosen(0.003, "Peak learning rate of Adam.")
    weight_decay: Annotated[float, Field(ge=0)] = chosen(0.05, "Decoupled decay of the matrices.")
    warmup: Count = chosen(40, "Updates over which the rate rises to its peak.")
    schedule: Literal["linear", "inverse_sqrt"] = setting(
        "linear", "`linear` holds the peak, then falls to zero with the budget."
    )
    clip_norm: Annotated[float, Field(gt=0)] | None = setting(1.0, "Largest norm of the gradient.")
    label_smoothing: Fraction = setting(0.1, "Fraction of each target's probability spread over the vocabulary.")
    dropout: Fraction = chosen(0.1, "On the embeddings and on each block's output.")
    word_dropout: Fraction = chosen(0.0, "Fraction of input tokens whose embedding is blanked.")
    sampled_softmax: bool = chosen(False, "The loss scores an update's own targets and a sample of the other pieces.")
    counted_embeddings: bool = setting(True, "Start the embeddings from which pieces occur in the same pairs.")
    counted_bias: bool = setting(True, "Start the output's bias from how frequent each piece is.")
    start_by_copying: bool = setting(True, "In a pre-norm model, attention to the source starts out by copying it.")
    averaging: Fraction = setting(0.05, "The model is a moving average over about this fraction of the latest updates.")
    markup: Fraction = setting(0.06, "Fraction of extra pairs with tags and placeholders, which teach where those go.")
    terms: Fraction = chosen(
        0.0, "Fraction of extra pairs that show a word's translation, which teach a glossary's use."
    )
    noise: Fraction = chosen(
        0.0, "Fraction of extra pairs with made-up names, labels, typos, and missing capitals or stops."
    )
    dictionary: Annotated[float, Field(ge=0, le=10)] = chosen(0.0, "Fraction of extra pairs with a dictionary's words.")
    near_matches: bool = setting(
        False, "Teach the model to translate with a near match from a memory beside the source."
    )
    validate_every: Count = chosen(1000, "Updates between validations. The run also ends with one.")
    valid_pairs: Count = chosen(3000, "Most pairs that a validation scores, evenly spaced. A short time gets fewer.")
    metric: Literal["chrf", "bleu", "loss"] = setting("chrf", "What decides the best model.")
    patience: Count | None = setting(10, "Stop after this many validations in a row without a new best. `null`: never.")
    save_every: Count = setting(5000, "Updates between checkpoints. Each validation also saves one.")
    save_interval: Duration = setting(300.0, "Longest time between checkpoints, in seconds or as 10m.")
    tensorboard: bool = setting(False, "Also log to `tensorboard/` in the run folder. Needs the extra.")

    @property
    def budget(self) -> dict[str, float | None]:
        return {"time": self.time, "steps": self.steps, "epochs": self.epochs}


class DecodingConfig(Section):
    """How translations are searched for. A model folder stores its own defaults."""

    source_lang: Language | None = setting(None, "The language to translate from, for a model that must be told.")
    beam: Annotated[int, Field(ge=1, le=256)] = setting(5, "Hypotheses kept for each sentence. 1 is greedy.")
    length_penalty: Annotated[float, Field(ge=0, le=10)] = setting(
        1.0, "A hypothesis scores its log-probability divided by its length to this power."
    )
    n_best: Annotated[int, Field(ge=1, le=256)] = setting(1, "Translations returned for each line.")
    sample: bool = setting(False, "Draw `beam` translations at random, instead of searching.")
    temperature: Annotated[float, Field(gt=0)] = setting(1.0, "Below 1, sampling favours likely tokens more.")
    top_k: Count | None = setting(None, "Sample among this many most likely tokens.")
    top_p: Annotated[float, Field(gt=0, le=1)] = setting(1.0, "Sample among the likeliest tokens with this mass.")
    seed: Annotated[int, Field(ge=0, lt=2**32)] = setting(1, "Decides the samples.")
    mbr: bool = setting(False, "Prefer the candidate that agrees most with the others, by chrF.")
    raw: bool = setting(False, "Tokenise, search and detokenise each line, and nothing else.")
    split_sentences: bool = setting(True, "Translate each sentence of a line by itself.")
    inflect_terms: bool = setting(
        False, "An inflected form of a glossary's term, or a compound with it, counts as the term."
    )
    protect: Patterns = setting([], "Regular expressions. What one matches is carried over unchanged.")
    keep: Names = setting([], "Names that are not translated. Each matches whole words, in its own letter case.")
    batch_tokens: Count = setting(12000, "Most source tokens times beam in a batch. Halved when memory runs out.")


class EvaluationConfig(Section):
    """How translations are scored. A model folder stores its own defaults."""

    tokenize: Literal["13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none"] | None = setting(
        None, "sacreBLEU's tokenizer. Unset: chosen by the script of the references."
    )
    metrics: Annotated[list[Literal["bleu", "chrf", "chrf++", "ter"]], BeforeValidator(_listed)] = setting(
        ["bleu", "chrf"], "What to report. BLEU and chrF are always among them."
    )
    resamples: Annotated[int, Field(ge=0, le=100_000)] = setting(
        1000, "Bootstrap resamples for intervals and p-values. 0 turns both off."
    )
    significance: Annotated[float, Field(gt=0, lt=1)] = setting(0.05, "A p-value below this is significant.")
    min_bleu: float | None = setting(None, "Exit with 3 if a system's BLEU is lower.")
    min_chrf: float | None = setting(None, "Exit with 3 if a system's chrF is lower.")


class Config(Section):
    """Where a run lies, what it starts from, and what it runs on."""

    out: Path | None = setting(None, "The run folder.")
    preset: Literal["tiny", "small", "base", "big", "classic"] | None = setting(
        None, "A fixed shape. `classic` is the base model of Vaswani et al. (2017), with its training."
    )
    init: str | None = setting(None, "Start from this model: a folder, or `hf:NAME` on the Hugging Face hub.")
    reverse: str | None = setting(None, "Back-translate with this model, instead of training one.")
    teacher: Names = setting([], "Also learn from this model's translations. Several form an ensemble.")
    device: str = setting("auto", "`cpu`, `mps`, `cuda` or `cuda:N`. `auto` is CUDA if it works, or else the CPU.")
    threads: Annotated[int, Field(ge=1, le=1024)] | None = setting(None, "CPU threads. Unset: one for each core.")
    data: DataConfig = DataConfig()
    tokenizer: TokenizerConfig = TokenizerConfig()
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    decoding: DecodingConfig = DecodingConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
