"""The tokenizers of other people's models, read from their own files, without transformers or torch."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

from sentencepiece import SentencePieceProcessor

from mt import languages
from mt.errors import UserError, require_extra
from mt.languages import Direction
from mt.text import marks
from mt.text.language_tags import LanguageTags
from mt.text.tokenizer import WORD_START, Tokenizer, with_pieces

_NUMBERS: Mapping[str, str] = {mark: str(77100 + number) for number, mark in enumerate(marks.ALL)}
_SPELLED_MARK = re.compile("|".join(_NUMBERS.values()))
# Where a mark's number would run into a word or another number. Next to other signs it stands as the mark does.
_NEEDS_A_SPACE = re.compile(
    rf"(?<=[{marks.ALL}])(?=[\w{marks.ALL}]|[.,][\d{marks.ALL}])"
    rf"|(?:(?<=\w)|(?<=[\d{marks.ALL}][.,]))(?=[{marks.ALL}])"
)
_SPACES_INSIDE_PAIRS = re.compile(f"(?<=[{marks.OPENING}]) | (?=[{marks.CLOSING}])")
_PLAIN_PUNCTUATION = {**dict.fromkeys("’‘‚‹›", "'"), **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("–—−‐‑", "-")}


class _Foreign(Tokenizer):
    """It has no pieces for marks, so they are spelled as five-digit numbers, which such models copy well.

    Many were trained on normalised punctuation. A quotation mark or a dash that one lacks takes its plain form.
    """

    is_published = True

    def _ids(self, texts: list[str], target: bool) -> list[list[int]]:
        raise NotImplementedError

    def _text(self, ids: Sequence[int]) -> str:
        raise NotImplementedError

    def encode(self, texts: Sequence[str], target: bool = False, threads: int = 1) -> list[list[int]]:
        spellings = self._plain_punctuation[target] | str.maketrans(dict(_NUMBERS))
        return self._ids([_NEEDS_A_SPACE.sub(" ", text).translate(spellings) for text in texts], target)

    def decode(self, ids: Sequence[int]) -> str:
        marked = _SPELLED_MARK.sub(lambda number: marks.ALL[int(number[0]) % 100], self._text(ids).strip())
        return _SPACES_INSIDE_PAIRS.sub("", marked)

    @cached_property
    def _plain_punctuation(self) -> list[dict[int, str]]:
        """For the source and for the target."""
        return [
            {
                ord(sign): plain
                for sign, plain in _PLAIN_PUNCTUATION.items()
                if self.unknown in self._ids([sign], side)[0]
            }
            for side in (False, True)
        ]

    def unknown_characters(self, text: Iterable[str]) -> set[str]:
        doubtful = list(super().unknown_characters(text))  # but normalising may turn one into others
        encoded = zip(doubtful, self.encode(doubtful), self.encode(doubtful, target=True), strict=True)
        return {each for each, as_source, as_target in encoded if self.unknown in as_source + as_target}


class MarianTokenizer(_Foreign):
    """OPUS-MT's: a SentencePiece model for each side, and one table of ids for both."""

    FILES = ("source.spm", "target.spm", "vocab.json")

    def __init__(self, *contents: bytes) -> None:
        self.files = dict(zip(self.FILES, contents, strict=True))
        self._sides = [SentencePieceProcessor(model_proto=content) for content in contents[:2]]
        self._set_pieces(_in_order(json.loads(self.files["vocab.json"])))

    @cached_property
    def tags(self) -> dict[str, str]:
        """For each language's ordinary code its tag, such as >>fra<<, in a model with several target languages."""
        tags = [piece for piece in self.pieces if re.fullmatch(r">>\w[\w-]*<<", piece)]
        return dict(zip(languages.ordinary_codes([tag[2:-2] for tag in tags]), tags, strict=True))

    def _ids(self, texts: list[str], target: bool) -> list[list[int]]:
        encoded = (self._sides[target].encode(text, out_type=str) for text in texts)
        return [[self.ids.get(piece, self.unknown) for piece in pieces] for pieces in encoded]

    def _text(self, ids: Sequence[int]) -> str:
        return str(self._sides[1].decode_pieces([self.pieces[index] for index in ids]).replace(WORD_START, " "))

    def prefix(self, target_langs: Sequence[str], direction: Direction, synthetic: bool = False) -> list[int]:
        wanted = direction.target_lang
        if f">>{wanted}<<" in self.ids:  # a stored model may name its languages as the tags do
            return [self.ids[f">>{wanted}<<"]]
        codes = languages.best_matches(wanted, self.tags)
        if len(target_langs) > 1 and not codes:
            raise UserError(f"this OPUS-MT model has no tag for {wanted}.", "Train one target language at a time.")
        return [self.ids[self.tags[code]] for code in codes[:1]]

    def extended(self, pieces: Sequence[str]) -> Self:
        models = (with_pieces(self.files[name], pieces) for name in self.FILES[:2])
        return type(self)(*models, _dumps(_numbered([*self.pieces, *pieces])))


class PublishedTokenizer(_Foreign):
    """For a model that runs in transformers. Its files are those that transformers saves, and `tags.json`.

    A source's prefix begins with the target's tag even where the decoder is to read it, so that a source alone says
    what is wanted of it. `framed` takes it apart.
    """

    def _read(self, contents: Sequence[bytes]) -> None:
        self.files = dict(zip(self.FILES, contents, strict=True))
        self.tags = LanguageTags.model_validate_json(self.files["tags.json"])
        self.source_langs = list(self.tags.tags) if self.tags.needs_source else []

    def _set_real_pieces(self, pieces: list[str]) -> None:
        self._real_count = len(pieces)
        self._set_pieces(pieces + [f"<unused:{number}>" for number in range(self.tags.spare_rows)])
        self.start = self.ids[self.tags.start]

    def encode(self, texts: Sequence[str], target: bool = False, threads: int = 1) -> list[list[int]]:
        """Text that spells a tag or the end token does not act as one."""
        control = {*self.never_written, self.end}
        return [[self.unknown if index in control else index for index in ids] for ids in super().encode(texts, target)]

    def _text(self, ids: Sequence[int]) -> str:
        return "".join(self.pieces[index] for index in ids).replace(WORD_START, " ")

    def prefix(self, target_langs: Sequence[str], direction: Direction, synthetic: bool = False) -> list[int]:
        if self.tags.needs_source:
            return [self.ids[self.tags.tag(code)] for code in reversed(direction)]
        return self._ids([self.tags.instruction(direction, target_langs)], False)[0]

    def framed(self, source: Sequence[int]) -> tuple[list[int], list[int]]:
        if self.tags.style == "both":
            return list(source[1:]), [self.start, source[0]]
        if self.tags.style == "both_last":
            return [*source[2:], source[1]], [source[0]]
        return super().framed(source)

    @cached_property
    def never_written(self) -> list[int]:
        tags = set(self.tags.tags.values())
        special = [index for index, piece in enumerate(self.pieces) if piece in tags or _SPECIAL.fullmatch(piece)]
        return [index for index in special if index != self.end]

    def with_languages(self, codes: Sequence[str]) -> Self:
        """With a new tag for each. It follows all pieces, so only the spare rows' ids change."""
        tags = self.tags.with_languages(codes)
        files = self._with_tags([tags.tags[code] for code in codes]) | {"tags.json": tags.model_dump_json().encode()}
        return self._with_files(files)

    def _with_tags(self, tags: Sequence[str]) -> dict[str, bytes]:
        """The files that change."""
        raise NotImplementedError

    def _with_files(self, files: Mapping[str, bytes]) -> Self:
        return type(self)(*({**self.files, **files}[name] for name in self.FILES))


class JsonTokenizer(PublishedTokenizer):
    """T5's, MADLAD's, NLLB's and mBART's, which the tokenizers library runs."""

    FILES = ("tokenizer.json", "tokenizer_config.json", "tags.json")

    def __init__(self, *contents: bytes) -> None:
        require_extra("huggingface", "A published model", "tokenizers")
        import tokenizers

        self._read(contents)
        try:
            self._backend = tokenizers.Tokenizer.from_buffer(self.files["tokenizer.json"])
        except Exception as error:  # the library has no error type of its own
            raise ValueError from error
        self._set_real_pieces(_in_order(self._backend.get_vocab()))

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, ...]]:
        return type(self), tuple(self.files.values())

    def _ids(self, texts: list[str], target: bool) -> list[list[int]]:
        return [self._backend.encode(text, add_special_tokens=False).ids for text in texts]

    def extended(self, pieces: Sequence[str]) -> Self:
        return self._with_files(self._with_pieces(pieces, are_tags=False)) if pieces else self

    def _with_tags(self, tags: Sequence[str]) -> dict[str, bytes]:
        return self._with_pieces(tags, are_tags=True)

    def _with_pieces(self, pieces: Sequence[str], are_tags: bool) -> dict[str, bytes]:
        """They go into the model's own vocabulary, since an added token would split the word that it stands in."""
        document = json.loads(self.files["tokenizer.json"])
        model, every = document["model"], [*self.pieces[: self._real_count], *pieces]
        if model["type"] == "BPE":
            model["vocab"] = _numbered(every)
        else:
            lowest = min(score for _, score in model["vocab"])
            model["vocab"] += [[piece, lowest] for piece in every[len(model["vocab"]) :]]
        if are_tags:
            document["added_tokens"] += [
                {"id": index, **_special_token(tag)} for index, tag in enumerate(pieces, self._real_count)
            ]
        return {"tokenizer.json": _dumps(document)}


class M2M100Tokenizer(PublishedTokenizer):
    """One SentencePiece model and a table of ids. The tags follow the table, so new characters move them."""

    FILES = ("sentencepiece.bpe.model", "vocab.json", "tokenizer_config.json", "tags.json")

    def __init__(self, *contents: bytes) -> None:
        self._read(contents)
        self._processor = SentencePieceProcessor(model_proto=contents[0])
        self._table = _in_order(json.loads(self.files["vocab.json"]))
        self._set_real_pieces([*self._table, *self.tags.tags.values()])

    def _ids(self, texts: list[str], target: bool) -> list[list[int]]:
        encoded = (self._processor.encode(text, out_type=str) for text in texts)
        return [[self.ids.get(piece, self.unknown) for piece in pieces] for pieces in encoded]

    def extended(self, pieces: Sequence[str]) -> Self:
        model, table = with_pieces(self.files[self.FILES[0]], pieces), _numbered([*self._table, *pieces])
        return self._with_files({self.FILES[0]: model, "vocab.json": _dumps(table)})._renumbered()

    def _with_tags(self, tags: Sequence[str]) -> dict[str, bytes]:
        return self._declaring([*self.tags.tags.values(), *tags])

    def _renumbered(self) -> Self:
        return self._with_files(self._declaring(list(self.tags.tags.values())))

    def _declaring(self, tags: Sequence[str]) -> dict[str, bytes]:
        """transformers finds the tags' ids in its config."""
        config = json.loads(self.files["tokenizer_config.json"])
        declared = config.get("added_tokens_decoder", {})
        in_table = {index: token for index, token in declared.items() if token["content"] not in tags}
        numbered = {str(index): _special_token(tag) for index, tag in enumerate(tags, len(self._table))}
        return {"tokenizer_config.json": _dumps(config | {"added_tokens_decoder": in_table | numbered})}


KINDS = (MarianTokenizer, M2M100Tokenizer, JsonTokenizer)
_SPECIAL = re.compile(r"<(?:/?s|pad|unk|mask|extra_id_\d+|unused:\d+|0x[01].)>")


def _in_order(table: Mapping[str, int]) -> list[str]:
    by_id = {index: piece for piece, index in table.items()}
    return [by_id.get(index, f"<unused:{index}>") for index in range(max(by_id) + 1)]


def _numbered(pieces: Sequence[str]) -> dict[str, int]:
    return {piece: index for index, piece in enumerate(pieces)}


def _special_token(content: str) -> dict[str, object]:
    return {"content": content, "special": True} | dict.fromkeys(
        ("single_word", "lstrip", "rstrip", "normalized"), False
    )


def _dumps(document: object) -> bytes:
    return json.dumps(document, ensure_ascii=False).encode()
