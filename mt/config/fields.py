"""The types that settings have, and the base of every section."""

import re
from typing import Annotated, Any, Literal

import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError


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


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Language = Annotated[str, Field(pattern=r"^[\w@-]+$")]
Names = Annotated[list[str], BeforeValidator(as_list)]
Patterns = Annotated[list[Annotated[str, AfterValidator(_pattern)]], BeforeValidator(as_list)]
Switch = Annotated[Literal["auto"] | bool, BeforeValidator(_switch)]
Precision = Literal["fp32", "bf16", "fp16"]


def chosen(default: Any, description: str) -> Any:
    """A setting that the recipe chooses, unless a preset or the user sets it."""
    return Field(default, description=description, json_schema_extra={"chosen": True})


def setting(default: Any, description: str) -> Any:
    return Field(default, description=description)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
