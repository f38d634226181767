"""LibreTranslate's HTTP interface, a health check, and a page to try a sentence."""

import asyncio
import secrets
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from mt import languages
from mt.errors import UserError
from mt.formats.document import File, Replacement
from mt.formats.html import HtmlDocument
from mt.server.batcher import Batcher
from mt.server.fields import Limits, Upload, alternatives_of, read_fields, texts_of
from mt.server.files import SUFFIXES, FileWork, hold
from mt.server.long_texts import in_parts, joined
from mt.translator.messages import Text
from mt.translator.translator import Translator

_LIBRETRANSLATE_CODES = {"zt": "zh-Hant", "pb": "pt-BR"}
_MOST_LISTED = 40  # directions in an error message; a published model may have thousands
_LONGEST_CODE = 35  # as BCP 47 advises


class Route(NamedTuple):
    """A direction that is served, and its model."""

    source_lang: str
    target_lang: str
    translator: Translator

    def translator_with(self, **decoding: Any) -> Translator:
        told = {"source_lang": self.source_lang} if self.translator.tokenizer.source_langs else {}
        return self.translator.revised(**decoding, **told)


@dataclass(frozen=True)
class _Search:
    route: Route
    alternatives: int = 0

    def __call__(self, texts: Sequence[Text]) -> list[list[str]]:
        """The distinct translations of each text, best first."""
        found = self.route.translator_with(n_best=1 + self.alternatives).alternatives(texts, self.route.target_lang)
        return [list(dict.fromkeys(each.text for each in translations)) for translations in found]


def _routes_of(translator: Translator) -> list[Route]:
    """A model that translates from any of its languages has a route from each."""
    any_source = translator.tokenizer.source_langs or [languages.UNKNOWN]
    return [
        Route(source, target, translator)
        for own, target in translator.metadata.directions
        for source in (any_source if own == languages.UNKNOWN else [own])
        if own != languages.UNKNOWN or source != target or source == own
    ]


def create_app(translators: Sequence[Translator], limits: Limits) -> FastAPI:
    routes = [route for translator in translators for route in _routes_of(translator)]
    if len({route[:2] for route in routes}) < len(routes):
        raise UserError("two of the models translate between the same languages.", "Serve one of them.")
    app, batcher = FastAPI(title="mt", openapi_url=None), Batcher(limits.queue)
    if limits.origins:
        app.add_middleware(CORSMiddleware, allow_origins=limits.origins, allow_methods=["GET", "POST"])
    page = files("mt.server").joinpath("page.html").read_text("utf-8")
    translated_files: dict[str, bytes] = {}

    @app.exception_handler(HTTPException)
    async def refuse(_: Request, error: HTTPException) -> JSONResponse:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def fail(_: Request, __: Exception) -> JSONResponse:
        return JSONResponse({"error": "The server failed. Its log has the cause."}, 500)

    @app.get("/")
    async def home() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.api_route("/languages", methods=["GET", "POST"])
    async def list_languages() -> list[dict[str, Any]]:
        targets: dict[str, list[str]] = {code: [] for route in routes for code in (route[0], route[1])}
        for route in routes:
            targets[route.source_lang].append(route.target_lang)
        return [_named(code) | {"targets": targets[code]} for code in targets]

    @app.get("/frontend/settings")
    async def frontend_settings() -> dict[str, Any]:
        return {
            "apiKeys": bool(limits.api_key),
            "keyRequired": bool(limits.api_key),
            "charLimit": limits.characters,
            "frontendTimeout": 500,  # milliseconds that a page waits after a keystroke
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": SUFFIXES,
            "language": {"source": _named(routes[0].source_lang), "target": _named(routes[0].target_lang)},
        }

    @app.post("/translate")
    async def translate(request: Request) -> JSONResponse:
        fields = await _admitted_fields(request, limits)
        texts, route = texts_of(fields.get("q"), limits), _route(routes, fields.get("source"), fields.get("target"))
        alternatives = alternatives_of(fields.get("alternatives"))
        if fields.get("format") == "html":
            pending = _translate_pages(batcher, route, texts)
        else:
            pending = _translate_texts(batcher, _Search(route, alternatives), texts)
        translations = await _unless_the_client_leaves(request, pending)
        columns: dict[str, list[Any]] = {"translatedText": [best for best, *_ in translations]}
        if fields.get("source") == "auto":  # nothing is detected: the target is offered from only one language
            columns["detectedLanguage"] = [{"confidence": 0, "language": route.source_lang}] * len(texts)
        if alternatives:
            columns["alternatives"] = [others for _, *others in translations]
        is_list = isinstance(fields["q"], list)
        return JSONResponse({key: values if is_list else values[0] for key, values in columns.items()})

    @app.post("/translate_file")
    async def translate_file(request: Request) -> dict[str, str]:
        fields = await _admitted_fields(request, limits)
        upload, route = fields.get("file"), _route(routes, fields.get("source"), fields.get("target"))
        if not isinstance(upload, Upload):
            raise HTTPException(400, "The field file must be a file, in a multipart form.")
        work = FileWork(upload, route.translator_with(n_best=1), route.target_lang, limits)
        as_text = Text(upload.content.decode(errors="replace"))  # by whose length the batcher gives it its turn
        (content,) = await _unless_the_client_leaves(request, batcher.translate(work, [as_text]))
        key = hold(translated_files, upload, route.target_lang, content)
        return {"translatedFileUrl": f"{request.base_url}download_file/{quote(key)}"}

    @app.get("/download_file/{key}")
    async def download_file(key: str) -> Response:
        if key not in translated_files:
            raise HTTPException(404, "There is no such file, or no longer. Translate it again.")
        disposition = f"attachment; filename*=UTF-8''{quote(key.partition('.')[2])}"
        return Response(translated_files[key], 200, {"Content-Disposition": disposition}, "application/octet-stream")

    return app


def _named(code: str) -> dict[str, Any]:
    return {"code": code, "name": languages.english_name(code)}


async def _admitted_fields(request: Request, limits: Limits) -> dict[str, Any]:
    # CORS only hides the reply from a page that posts a form. The work would still be done.
    is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign and "*" not in limits.origins and request.headers.get("origin") not in limits.origins:
        raise HTTPException(403, "Pages of this origin may not call the server.")
    fields = await read_fields(request, limits)
    given_key = str(fields.get("api_key", "")).encode(errors="replace")
    if limits.api_key and not secrets.compare_digest(given_key, limits.api_key.encode()):
        raise HTTPException(403, "Invalid API key. Send it in the field api_key.")
    return fields


async def _unless_the_client_leaves(request: Request, pending: Coroutine[Any, Any, list[Any]]) -> list[Any]:
    """Once the body is read, the only message left to receive is that the client has gone."""
    answer, leaving = asyncio.ensure_future(pending), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((answer, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise HTTPException(400, "The request ended early.")
        return answer.result()
    finally:
        answer.cancel()
        leaving.cancel()


async def _translate_texts(batcher: Batcher, search: _Search, texts: list[str]) -> list[list[str]]:
    """A long text goes in parts, so that others need not wait for all of it."""
    direction = languages.Direction(search.route.source_lang, search.route.target_lang)
    parted = [in_parts(text, direction) for text in texts]
    done = iter(await batcher.translate(search, [Text(part.text) for parts in parted for part in parts]))
    return [joined(parts, [next(done) for _ in parts]) for parts in parted]


async def _translate_pages(batcher: Batcher, route: Route, pages: list[str]) -> list[list[str]]:
    """Each text is an HTML document, or a part of one."""
    direction = languages.Direction(route.source_lang, route.target_lang)
    try:
        documents = [HtmlDocument(File(Path("q"), page.encode()), direction).prepared(None) for page in pages]
    except UserError as error:
        raise HTTPException(400, error.cause) from None
    texts = [Text(unit.source, unit.syntax) for document in documents for unit in document.units]
    done = (best for best, *_ in await batcher.translate(_Search(route), texts))
    filled = [
        each.written({index: Replacement(next(done)) for index, _ in enumerate(each.units)}) for each in documents
    ]
    return [[file.content.decode()] for file in filled]


def _route(routes: Sequence[Route], source: Any, target: Any) -> Route:
    if not isinstance(source, str) or not isinstance(target, str) or max(len(source), len(target)) > _LONGEST_CODE:
        raise HTTPException(400, "The fields source and target must be language codes.")
    fitting = list(routes)
    for side, code in ((1, target), (0, source)):
        if code != "auto":
            offered = {str(route[side]) for route in fitting}
            # A model that names no language, or a group of them, takes any.
            matches = languages.best_offers(_LIBRETRANSLATE_CODES.get(code, code), offered) or [languages.UNKNOWN]
            fitting = [route for route in fitting if route[side] in matches]
    if len(fitting) != 1:
        pairs = ", ".join(f"{route.source_lang} to {route.target_lang}" for route in routes[:_MOST_LISTED])
        more = " and those of /languages" if len(routes) > _MOST_LISTED else ""
        raise HTTPException(400, f"Choose a source and a target among: {pairs}{more}.")
    return fitting[0]
