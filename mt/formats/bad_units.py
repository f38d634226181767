"""A unit that cannot be read costs only itself, unless it shows that the whole file is of another kind."""

import logging

from mt.errors import UserError

log = logging.getLogger(__name__)


def tolerate(error: UserError, bad: int, units: int) -> None:
    """Warn of the bad units, or raise `error`, which is about the first, if they are not a minority."""
    if not 0 < bad < units / 2:
        raise error
    others = f", as are {bad - 1:,} more" if bad > 1 else ""
    log.warning(f"{error.cause} That unit is passed over{others}.")
