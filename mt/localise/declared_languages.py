"""Reading an input and its earlier output in the right languages, which they may declare themselves."""

from collections.abc import Sequence

from mt import languages
from mt.errors import UserError
from mt.formats.document import Document, File
from mt.languages import Direction
from mt.localise.language_in_path import refuse_other_language
from mt.storage.model_folder import ModelMetadata
from mt.storage.output import Output


def read_documents(
    metadata: ModelMetadata, kind: type[Document], file: File, output: Output, to: str | None, ignore_languages: bool
) -> tuple[Document, Document | None]:
    """The input, and the earlier output if there is one. Their languages must be the model's."""
    files = [file, File.read(output.path)] if output.has_content and not output.is_also(file.path) else [file]
    offered, chosen = metadata.target_langs, to
    if not to and len(offered) > 1:  # the files may say which
        undecided = [kind(file, Direction(languages.UNKNOWN, languages.UNKNOWN)) for file in files]
        named = (target for each in undecided for _, target in _declared(each, is_output=each is not undecided[0]))
        chosen = next((match for code in named for match in languages.best_matches(code or "", offered)), None)
    direction = metadata.direction(chosen)
    labelled = _with_asked_variety(direction, offered, [to, languages.from_path(output.path)])
    documents = [kind(file, labelled) for file in files]
    if not ignore_languages:
        advice = "Use another model, or add $ignore_languages."
        refuse_declared(documents, metadata.source_langs, direction.target_lang, "the model", advice)
    # A file that is filled in place keeps its name, as os.po does, and what it declares has just been checked.
    is_declared = output.is_also(file.path) and any(target for _, target in documents[0].declared_languages())
    if not (ignore_languages or output.is_stream or is_declared):
        refuse_other_language(output.path, file.path, kind, direction)
    return documents[0], documents[1] if len(documents) > 1 else None


def refuse_declared(
    documents: Sequence[Document], source_langs: Sequence[str], target_lang: str, owner: str, advice: str
) -> None:
    """`documents` are the input and any earlier output. `owner` is what has these languages."""
    for document in documents:
        for codes in _declared(document, is_output=document is not documents[0]):
            for code, own in zip(codes, (source_langs, [target_lang]), strict=True):
                if code and languages.UNKNOWN not in own and not languages.best_matches(code, own):
                    cause = f"{document.file.path} declares {code} where {owner} has {languages.listed(own, code)}."
                    raise UserError(cause, advice)


def _with_asked_variety(direction: Direction, offered: Sequence[str], asked: Sequence[str | None]) -> Direction:
    """A model of de serves for de-CH, and then the file must say de-CH."""
    code = direction.target_lang
    for each in filter(None, asked):
        if languages.best_matches(each, offered) == [direction.target_lang]:
            code = languages.refined(code, each)
    return direction._replace(target_lang=code)


def _declared(document: Document, is_output: bool) -> list[tuple[str | None, str | None]]:
    declared = document.declared_languages()
    return [(None, own) for own, _ in declared] if is_output and not document.bilingual else declared
