"""How each family of published models is told its languages."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from mt import languages
from mt.errors import UserError
from mt.languages import UNKNOWN, Direction

Style = Literal["sentence", "target", "both", "both_last"]
"""
sentence    T5                      translate English to German: text
target      MADLAD                  <2de> text
both        NLLB, M2M-100, mBART-50 The source begins with its language's tag, and the translation with its own.
both_last   mBART-25                The source ends with its tag, and the other tag takes the start token's place.
"""


class LanguageTags(BaseModel):
    """What a published tokenizer's own files do not say."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    style: Style
    tags: dict[str, str]  # the piece for each language's ordinary code
    start: str  # the decoder's first piece
    spare_rows: int  # of the embeddings, past the last piece

    @property
    def needs_source(self) -> bool:
        return self.style.startswith("both")

    def instruction(self, direction: Direction, target_langs: Sequence[str]) -> str:
        """The text before the source, for a style that has the languages there."""
        if self.style == "target":
            return self.tag(direction.target_lang)
        if UNKNOWN in direction:
            return ""
        source, target = map(languages.english_name, direction)
        if sum(languages.english_name(code) == target for code in target_langs) > 1:  # as for pt and pt-BR
            target += f" {direction.target_lang}"
        return f"translate {source} to {target}:"

    def tag(self, code: str) -> str:
        """For a language that the model is known to offer. One that was tuned may have it under a vaguer tag."""
        if code == UNKNOWN:
            raise UserError("this model must be told the language of the source.", "Name it with $source_lang.")
        matches = languages.best_matches(code, self.tags) or languages.best_labels(code, self.tags)
        if len(matches) != 1:
            raise UserError(f"this model knows {languages.listed(list(self.tags), code)}.", "Use one of their codes.")
        return self.tags[matches[0]]

    def lacking(self, directions: Iterable[Direction]) -> list[str]:
        """The languages of these directions that need a tag and have none. Two targets never share one."""
        sources, targets = (list(dict.fromkeys(side)) for side in zip(*directions, strict=True))
        new = [code for code in sources if self.needs_source and not languages.best_matches(code, self.tags)]
        new += languages.unserved(targets, list(self.tags)) if self.style != "sentence" else []
        return list(dict.fromkeys(new))

    def with_languages(self, codes: Sequence[str]) -> Self:
        spelling = "<2{}>" if self.style == "target" else "__{}__"
        return self.model_copy(update={"tags": self.tags | {code: spelling.format(code) for code in codes}})
