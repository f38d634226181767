"""LibreTranslate's HTTP interface, a health route, and a page to try a sentence."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mt import languages
from mt.errors import UserError
from mt.formats.document import File, Filling
from mt.formats.html import HtmlDocument
from mt.server.batcher import Batcher, QueueFull
from mt.translator.messages import Text
from mt.translator.translator import Translator

_MOST_TEXTS = 1000
_BYTES_PER_CHARACTER = 12  # the longest escape, in JSON or a form
_LIBRETRANSLATE_CODES = {"zt": "zh-Hant"}


@dataclass(frozen=True)
class Limits:
    characters: int
    queue: int
    api_key: str | None


class Route(NamedTuple):
    source_lang: str
    target_lang: str
    translator: Translator


def create_app(translators: Sequence[Translator], limits: Limits) -> FastAPI:
    routes = [Route(*direction, each) for each in translators for direction in each.metadata.directions]
    if len({route[:2] for route in routes}) < len(routes):
        raise UserError("two of the models translate between the same languages.", "Serve one of them.")
    app, batcher = FastAPI(title="mt", openapi_url=None), Batcher(limits.queue)
    page = files("mt.server").joinpath("page.html").read_text("utf-8")

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> JSONResponse:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.get("/")
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/health")
    async def health() -> JSONResponse:
        return JSONResponse({"status": "ok"})

    @app.api_route("/languages", methods=["GET", "POST"])
    async def list_languages() -> JSONResponse:
        targets = {
            code: [route.target_lang for route in routes if route.source_lang == code]
            for each in routes
            for code in each[:2]
        }
        return JSONResponse(
            [{"code": code, "name": languages.english_name(str(code)), "targets": targets[code]} for code in targets]
        )

    @app.post("/translate")
    async def translate(request: Request) -> JSONResponse:
        fields = await _read_fields(request, limits)
        given_key = str(fields.get("api_key", "")).encode(errors="replace")
        if limits.api_key and not secrets.compare_digest(given_key, limits.api_key.encode()):
            raise HTTPException(403, "Invalid API key. Send it in the field api_key.")
        texts, route = (_texts(fields.get("q"), limits), _route(routes, fields.get("source"), fields.get("target")))
        try:
            if fields.get("format") == "html":
                translations = await _translate_pages(batcher, route, texts)
            else:
                translations = await batcher.translate(route.translator, route.target_lang, texts)
        except QueueFull:
            raise HTTPException(
                503, "Too many requests are waiting. Try again shortly.", {"Retry-After": "1"}
            ) from None
        columns: dict[str, list[Any]] = {"translatedText": translations}
        if (
            fields.get("source") == "auto"
        ):  # nothing is detected: it is the only language that the target is offered from
            columns["detectedLanguage"] = [{"confidence": 0, "language": route.source_lang}] * len(texts)
        if str(fields.get("alternatives") or 0) != "0":
            columns["alternatives"] = [[]] * len(texts)
        return JSONResponse(
            {key: values if isinstance(fields["q"], list) else values[0] for key, values in columns.items()}
        )

    return app


async def _translate_pages(batcher: Batcher, route: Route, pages: list[str]) -> list[str]:
    """Each text is an HTML document, or a part of one."""
    direction = languages.Direction(route.source_lang, route.target_lang)
    try:
        documents = [HtmlDocument(File(Path("q"), page.encode()), direction).prepared(None) for page in pages]
    except UserError as error:
        raise HTTPException(400, error.cause) from None
    texts = [Text(unit.source, unit.syntax) for document in documents for unit in document.units]
    done = iter(await batcher.translate(route.translator, route.target_lang, texts))
    filled = [each.written({index: Filling(next(done)) for index, _ in enumerate(each.units)}) for each in documents]
    return [file.content.decode() for file in filled]


async def _read_fields(request: Request, limits: Limits) -> dict[str, Any]:
    """From JSON, a form, or the query. An oversized body is refused before it has all arrived."""
    body, most = bytearray(), _BYTES_PER_CHARACTER * limits.characters + 100_000
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                raise HTTPException(413, f"The request is larger than {most:,} bytes. Send it in parts.")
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

    async with Request(request.scope, replay).form(max_files=0) as form:
        return _form_fields([*request.query_params.multi_items(), *form.multi_items()])


def _url_encoded(body: bytes) -> list[tuple[str, str]]:
    """Clients such as curl send UTF-8 without escaping it, which the framework's parser would read as Latin-1."""
    try:
        return parse_qsl(body.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise HTTPException(400, "The form is not UTF-8.") from None


def _form_fields(items: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    texts = [value for name, value in items if name == "q"]
    return dict(items) | ({"q": texts} if len(texts) > 1 else {})


def _texts(given: Any, limits: Limits) -> list[str]:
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


def _route(routes: Sequence[Route], source: Any, target: Any) -> Route:
    if not isinstance(source, str) or not isinstance(target, str) or max(len(source), len(target)) > 35:
        raise HTTPException(400, "The fields source and target must be language codes.")
    fitting = list(routes)
    for side, code in ((1, target), (0, source)):
        if code != "auto":
            matches = languages.best_matches(
                _LIBRETRANSLATE_CODES.get(code, code), [str(route[side]) for route in fitting]
            )
            fitting = [route for route in fitting if route[side] in matches]
    if len(fitting) != 1:
        offered = ", ".join(f"{route.source_lang} to {route.target_lang}" for route in routes)
        raise HTTPException(400, f"Choose a source and a target among: {offered}.")
    return fitting[0]
