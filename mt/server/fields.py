"""What a request asks for, within the server's limits."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

_MOST_TEXTS = 1000  # even an empty one takes time
_MOST_ALTERNATIVES = 10  # each widens the beam
_BYTES_FOR_OTHER_FIELDS = 100_000
_BYTES_FOR_PICTURES = 10_000_000  # in an uploaded document or workbook
_BYTES_PER_CHARACTER = 12  # the longest escape, in JSON or a form
_SECONDS_FOR_A_BODY = 15  # so that a stalled client cannot keep the server from ending


@dataclass(frozen=True)
class Limits:
    characters: int
    queue: int
    api_key: str | None
    origins: Sequence[str] = ()  # of the web pages that may call the server

    @property
    def text_bytes(self) -> int:
        return _BYTES_PER_CHARACTER * self.characters + _BYTES_FOR_OTHER_FIELDS


class Upload(NamedTuple):
    name: str
    content: bytes


async def read_fields(request: Request, limits: Limits) -> dict[str, Any]:
    """From JSON, a form, or the query. An oversized body is refused before it has all arrived."""
    body, most = bytearray(), limits.text_bytes + (_BYTES_FOR_PICTURES if request.url.path.endswith("_file") else 0)
    try:
        async with asyncio.timeout(_SECONDS_FOR_A_BODY):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise HTTPException(413, f"The request is larger than {most:,} bytes. Send it in parts.")
    except TimeoutError:
        message = f"The request did not arrive within {_SECONDS_FOR_A_BODY} seconds."
        raise HTTPException(408, message, {"Connection": "close"}) from None
    except ClientDisconnect:
        raise HTTPException(400, "The request ended early.") from None
    if "json" in request.headers.get("content-type", "") or body.lstrip().startswith(b"{"):
        try:
            return {**request.query_params, **json.loads(body)}
        except (ValueError, TypeError, RecursionError):
            raise HTTPException(400, "The body is not a JSON object.") from None

    if "multipart" not in request.headers.get("content-type", ""):
        return _form_fields([*request.query_params.multi_items(), *_url_encoded(bytes(body))])

    async def replay() -> dict[str, Any]:
        return {"type": "http.request", "body": bytes(body)}

    async with Request(request.scope, replay).form(max_files=1) as form:
        items = [
            (name, Upload(value.filename or "", await value.read()) if isinstance(value, UploadFile) else value)
            for name, value in form.multi_items()
        ]
    return _form_fields([*request.query_params.multi_items(), *items])


def _url_encoded(body: bytes) -> list[tuple[str, str]]:
    """Clients such as curl send UTF-8 without escaping it, which the framework's parser would read as Latin-1."""
    try:
        return parse_qsl(body.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise HTTPException(400, "The form is not UTF-8.") from None


def _form_fields(items: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    texts = [value for name, value in items if name == "q"]
    return dict(items) | ({"q": texts} if len(texts) > 1 else {})


def texts_of(given: Any, limits: Limits) -> list[str]:
    texts = given if isinstance(given, list) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise HTTPException(400, "The field q must be a string or a list of strings.")
    if sum(map(len, texts)) > limits.characters or len(texts) > _MOST_TEXTS:
        raise HTTPException(
            413, f"The limit is {limits.characters:,} characters in {_MOST_TEXTS:,} texts. Send it in parts."
        )
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise HTTPException(400, "The field q is not valid Unicode.") from None
    return texts


def alternatives_of(given: Any) -> int:
    """More than the limit are not searched for."""
    number = str(given or 0).strip()
    if not (number.isascii() and number.isdigit() and len(number) < 10):
        raise HTTPException(400, "The field alternatives must be a whole number, 0 or more.")
    return min(int(number), _MOST_ALTERNATIVES)
