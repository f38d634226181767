"""What every kind of document asks of the translator."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from mt import languages
from mt.documents.lines import note_warnings
from mt.errors import UserError
from mt.formats import icu
from mt.translator.translator import Translator


@dataclass
class Job:
    translator: Translator
    path: Path
    earlier: Path | None  # the output of an earlier run, whose translations are kept
    encoding: str
    to: str | None
    ignore_languages: bool
    warnings: Counter[str] = field(default_factory=Counter)
    translated: int = 0
    displaced: int = 0  # translations and comments of the earlier output that the new one has no place for

    def check_languages(self, source_lang: str | None, target_lang: str | None, path: Path | None = None) -> None:
        """Refuse a file that declares languages other than the model's. Its target picks among several."""
        metadata = self.translator.metadata
        self.to = self.to or next(iter(languages.best_matches(target_lang or "", metadata.target_langs)), None)
        for declared, own in ((source_lang, metadata.source_langs), (target_lang, [self.target_lang])):
            fits = not declared or languages.UNKNOWN in own or languages.best_matches(declared, own)
            if not fits and not self.ignore_languages:
                raise UserError(
                    f"{path or self.path} declares {declared}, but the model translates "
                    f"{', '.join(metadata.source_langs)} into {self.target_lang}.",
                    "Use another model, or add $ignore_languages.",
                )

    @property
    def target_lang(self) -> str:
        return self.translator.metadata.target_lang(self.to)

    def translate(self, texts: Iterable[str]) -> dict[str, str]:
        """The translation of each text. Of an ICU message, only the branches are translated."""
        messages = {text: icu.parse(text) for text in texts}
        plain = list(
            dict.fromkeys(
                each for text, message in messages.items() for each in (message.texts() if message else [text])
            )
        )
        done = {}
        for text, (best, *_) in zip(plain, self.translator.alternatives(plain, self.to), strict=True):
            note_warnings(self.warnings, best, f"{self.path}: {text[:50]!r}")
            done[text] = best.text
        self.translated += len(messages)
        return {
            text: message.rendered(done.__getitem__) if message else done[text] for text, message in messages.items()
        }
