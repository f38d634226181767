"""Every setting, its type and its meaning. `docs/configuration.md` is generated from these classes."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from mt.config.data import DataConfig
from mt.config.fields import (
    Count,
    Duration,
    Fraction,
    Language,
    Names,
    Patterns,
    Precision,
    Section,
    Switch,
    as_list,
    chosen,
    setting,
)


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
    compile: Switch = setting(
        "auto", "`true` uses `torch.compile`, with CUDA graphs on a GPU. `auto` is the same as `false`."
    )
    optimizer: Literal["muon", "adam"] = setting("muon", "For the layers' matrices. Norms and biases always use Adam.")
    rank: Annotated[int, Field(ge=0, le=1024)] = chosen(
        0, "For a published model: tune changes of this rank (LoRA) instead of all its layers' weights. 0 tunes all."
    )
    related_lang: Language | None = setting(
        None, "For a published model: a new language's tag starts from this one's. Unset: one of the same region."
    )
    muon_rate: Annotated[float, Field(gt=0)] = chosen(0.01, "Peak learning rate of Muon.")
    adam_rate: Annotated[float, Field(gt=0)] = chosen(0.003, "Peak learning rate of Adam.")
    embedding_rate: Annotated[float, Field(ge=0)] = chosen(
        0.0, "Beside Muon, the peak rate of Adagrad for the embeddings, which keep their length. 0 leaves them to Adam."
    )
    muon_momentum: Fraction = chosen(0.95, "How much of Muon's running mean of gradients each update keeps.")
    weight_decay: Annotated[float, Field(ge=0)] = setting(0.04, "Decoupled decay of the matrices.")
    warmup: Count = chosen(40, "Updates over which the rate rises to its peak.")
    schedule: Literal["linear", "inverse_sqrt"] = setting(
        "linear", "`linear` holds the peak, then falls to zero with the budget."
    )
    clip_norm: Annotated[float, Field(gt=0)] | None = setting(1.0, "Largest norm of the gradient.")
    label_smoothing: Fraction = setting(0.1, "Fraction of each target's probability spread over the vocabulary.")
    dropout: Fraction = chosen(0.1, "On the embeddings and on each block's output.")
    word_dropout: Fraction = setting(0.0, "Fraction of input tokens whose embedding is blanked.")
    sampled_softmax: bool = chosen(False, "The loss scores an update's own targets and a sample of the other pieces.")
    counted_embeddings: bool = setting(
        True, "Start the embeddings from each piece's neighbours, translations and spelling."
    )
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
    phrases: Annotated[float, Field(ge=0, le=10)] = chosen(
        0.0, "Fraction of extra pairs strung together from aligned phrases, which keep a model from learning by heart."
    )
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
    metrics: Annotated[list[Literal["bleu", "chrf", "chrf++", "ter"]], BeforeValidator(as_list)] = setting(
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
