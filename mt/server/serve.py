"""Listening on a port until a signal comes. Requests in flight are then finished."""

import logging
import socket
from collections.abc import Sequence

import uvicorn

from mt.errors import UserError
from mt.server.app import create_app
from mt.server.fields import Limits
from mt.translator.translator import Translator

log = logging.getLogger(__name__)


def serve(translators: Sequence[Translator], host: str, port: int, limits: Limits) -> None:
    app = create_app(translators, limits)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise UserError(
            f"cannot listen on {host}, port {port}: {error.strerror}.", "Choose another $host or $port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info(f"Listening on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
