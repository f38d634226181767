"""The errors that end a command without a traceback."""

from importlib.util import find_spec


class UserError(ValueError):
    """Bad input, config or usage. The message says where, what, and what to do next."""


class Failure(RuntimeError):
    """The input was fine, but the work could not be done."""


class Stopped(BaseException):
    """A signal asked the process to end."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Stop with the install command unless these modules of an optional extra are present."""
    if any(find_spec(module) is None for module in modules):
        raise UserError(
            f"{purpose} needs the '{extra}' extra.\nInstall it from a checkout of mt with: pip install '.[{extra}]'"
        )
