"""The tokenizers of other people's models, read from their own files, without transformers or torch."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import Self

from sentencepiece import SentencePieceProcessor

from mt import languages
from mt.errors import UserError, require_extra
from mt.languages import Direction
from mt.published.character_maps import model_keeping, steps_keeping
from mt.published.foreign_tokenizer import HOLE, ForeignTokenizer
from mt.published.language_tags import LanguageTags
from mt.tokenizer.tokenizer import WORD_START, with_pieces


class MarianTokenizer(ForeignTokenizer):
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
        pieces = [HOLE if index == self.unknown else self.pieces[index] for index in ids]
        return str(self._sides[1].decode_pieces(pieces).replace(WORD_START, " ").strip())

    def _keeping(self, characters: Set[str]) -> Self:
        models = (model_keeping(self.files[name], characters) for name in self.FILES[:2])
        return type(self)(*models, self.files["vocab.json"])

    def prefix(self, target_langs: Sequence[str], direction: Direction, synthetic: bool = False) -> list[int]:
        wanted = direction.target_lang
        if f">>{wanted}<<" in self.ids:  # a stored model may name its languages as the tags do
            return [self.ids[f">>{wanted}<<"]]
        codes = languages.best_matches(wanted, self.tags) or languages.best_labels(wanted, self.tags)
        is_new = len(target_langs) > 1 and wanted not in self.tags
        if is_new and wanted in languages.unserved(target_langs, list(self.tags)):
            raise UserError(f"this OPUS-MT model has no tag for {wanted}.", "Train one target language at a time.")
        return [self.ids[self.tags[code]] for code in codes[:1]]

    def extended(self, pieces: Sequence[str]) -> Self:
        models = (with_pieces(self.files[name], pieces) for name in self.FILES[:2])
        return type(self)(*models, _dumps(_numbered([*self.pieces, *self._lacking(pieces)])))


class PublishedTokenizer(ForeignTokenizer):
    """For a model that runs in transformers. Its files are those that transformers saves, and `tags.json`.

    A source's prefix begins with the target's tag even where the decoder is to read it, so that a source alone says
    what is wanted of it. `framed` takes it apart.
    """

    def _read(self, contents: Sequence[bytes]) -> None:
        self.files = dict(zip(self.FILES, contents, strict=True))
        self.tags = LanguageTags.model_validate_json(self.files["tags.json"])
        self._cleans_up = bool(json.loads(self.files["tokenizer_config.json"]).get("clean_up_tokenization_spaces"))
        self.source_langs = list(self.tags.tags) if self.tags.needs_source else []

    def _set_real_pieces(self, pieces: list[str]) -> None:
        self._real_count = len(pieces)
        self._set_pieces(pieces + [f"<unused:{number}>" for number in range(self.tags.spare_rows)])
        self.start = self.ids[self.tags.start]

    def encode(self, texts: Sequence[str], target: bool = False, threads: int = 1) -> list[list[int]]:
        """Text that spells a tag or the end token does not act as one."""
        control = {*self.never_written, self.end}
        # All families compose letters, but the tokenizers library loses the second accent of a decomposed ệ.
        encoded = super().encode([unicodedata.normalize("NFC", text) for text in texts], target)
        return [[self.unknown if index in control else index for index in ids] for ids in encoded]

    def decode_raw(self, ids: Sequence[int]) -> str:
        text = super().decode_raw(ids)
        for spelling in _CLEANED_UP if self._cleans_up else ():
            text = text.replace(spelling, spelling.strip())
        return text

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
        return [index for index in special if index not in (self.end, self.unknown)]

    def covering(self, pairs: Iterable[Sequence[str]]) -> Self:
        """Also without transformers' cleaning up, which would take away the space that French has before a mark."""
        config = json.loads(self.files["tokenizer_config.json"]) | {"clean_up_tokenization_spaces": False}
        return super().covering(pairs)._with_files({"tokenizer_config.json": _dumps(config)})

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
        # The file has the padding and truncation of the last call before it was saved. transformers sets them anew.
        self._backend.no_padding()
        self._backend.no_truncation()
        self._cleans_up &= not isinstance(self._backend.model, tokenizers.models.BPE)  # as in transformers
        self._set_real_pieces(_in_order(self._backend.get_vocab()))

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, ...]]:
        return type(self), tuple(self.files.values())

    def _ids(self, texts: list[str], target: bool) -> list[list[int]]:
        return [self._backend.encode(text, add_special_tokens=False).ids for text in texts]

    def _text(self, ids: Sequence[int]) -> str:
        """A vocabulary such as MADLAD's spells rare characters in bytes, which transformers leaves as their names."""
        text = self._backend.decode(list(ids), skip_special_tokens=False).replace(self.pieces[self.unknown], HOLE)
        return _BYTES.sub(lambda run: bytes.fromhex(re.sub("<0x|>", "", run[0])).decode(errors="ignore") or HOLE, text)

    def _keeping(self, characters: Set[str]) -> Self:
        document = json.loads(self.files["tokenizer.json"])
        document |= {key: steps_keeping(document[key], characters) for key in ("normalizer", "pre_tokenizer")}
        return self._with_files({"tokenizer.json": _dumps(document)})

    def extended(self, pieces: Sequence[str]) -> Self:
        return self._with_files(self._with_pieces(self._lacking(pieces), are_tags=False))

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

    def _text(self, ids: Sequence[int]) -> str:
        pieces = (HOLE if index == self.unknown else self.pieces[index] for index in ids)
        return "".join(pieces).replace(WORD_START, " ").strip()

    def _keeping(self, characters: Set[str]) -> Self:
        return self._with_files({self.FILES[0]: model_keeping(self.files[self.FILES[0]], characters)})

    def extended(self, pieces: Sequence[str]) -> Self:
        model, table = with_pieces(self.files[self.FILES[0]], pieces), _numbered([*self._table, *self._lacking(pieces)])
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


PUBLISHED_TOKENIZERS = (MarianTokenizer, M2M100Tokenizer, JsonTokenizer)
_BYTES = re.compile(r"(?:<0x[0-9A-F]{2}>)+")
_CLEANED_UP = " .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"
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
