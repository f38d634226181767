"""The errors that end a command without a traceback."""

from collections.abc import Callable
from importlib.util import find_spec
from string import Template


class _Advice(Template):
    idpattern = r"[a-z_]+(?:\.[a-z_]+)*"


class ExplainedError(Exception):
    """An error with a cause (where, and what) and advice (what to do next).

    The advice is a template. `$data.encoding` names a setting, which each front end spells in its own way: the command
    line shows `--encoding`. Any other `$name` is one of the keywords, which is how a user's text gets in.
    """

    def __init__(self, cause: str, advice: str = "", **values: object) -> None:
        super().__init__(cause, advice)
        self.cause, self._advice, self._values = cause, _Advice(advice), values

    @property
    def settings(self) -> list[str]:
        """The settings that the advice names."""
        return [name for name in self._advice.get_identifiers() if name not in self._values]

    def message(self, spell_setting: Callable[[str], str]) -> str:
        spelled = {name: spell_setting(name) for name in self.settings}
        advice = self._advice.safe_substitute(spelled, **self._values)
        return f"{self.cause}\n{advice}" if advice else self.cause

    def __str__(self) -> str:
        return self.message("`{}`".format)


class UserError(ExplainedError, ValueError):
    """Bad input, config or usage."""


class OtherLanguages(UserError):
    """A file is not in the languages that are asked for."""


class Failure(ExplainedError, RuntimeError):
    """The input was fine, but the work could not be done."""


class Stopped(BaseException):
    """A signal asked the process to end."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


def require_extra(extra: str, purpose: str, *modules: str, instead: str = "") -> None:
    """Stop with the install command unless these modules of an optional extra are present."""
    if any(find_spec(module) is None for module in modules):
        raise UserError(
            f"{purpose} needs the '{extra}' extra.",
            f"Add it with: pip install 'mt-trainer[{extra}]'\n{instead}".strip(),
        )
