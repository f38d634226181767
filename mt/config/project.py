"""The `project` section of a config."""

from typing import Annotated

from pydantic import Field

from mt.config.sections import Language, Names, Section


class FilesConfig(Section):
    source: str  # a file, or a pattern with * or **
    target: str  # with {lang}, and with the source's wildcards


class ProjectConfig(Section):
    source_lang: Language
    languages: Annotated[list[Language], Field(min_length=1)]
    model: str | None = None  # with {lang} if each language has its own
    memory: Names = Field(default_factory=list)
    glossary: Names = Field(default_factory=list)
    files: Annotated[list[FilesConfig], Field(min_length=1)]


class ProjectFile(Section):
    project: ProjectConfig
