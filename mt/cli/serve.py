"""`mt serve`"""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from mt.cli import options as o
from mt.cli.options import option
from mt.errors import UserError, require_extra


def serve(
    models: Annotated[
        list[Path], typer.Argument(help="Models, no two of which offer the same direction.", show_default=False)
    ],
    host: Annotated[str, option("The address to listen on. Default: 127.0.0.1, this machine only.")] = "127.0.0.1",
    port: Annotated[int, option("The port to listen on; 0 takes a free one. Default: 8000.", min=0, max=65535)] = 8000,
    max_characters: Annotated[int, option("A longer request gets 413. Default: 20000.", min=1)] = 20_000,
    max_queue: Annotated[int, option("With this many requests waiting, the next gets 503. Default: 256.", min=1)] = 256,
    origins: Annotated[
        list[str] | None,
        option("Let pages at this origin call it, or at any with *. Repeatable.", "--allow-origin", metavar="URL"),
    ] = None,
    glossaries: o.Glossaries = None,
    memories: o.Memories = None,
    inflect_terms: o.InflectTerms = False,
    beam: o.Beam = None,
    config: o.ConfigOption = None,
    assignments: o.Assignments = None,
    device: o.Device = None,
    threads: o.Threads = None,
) -> None:
    """Serve LibreTranslate's HTTP interface. If MT_API_KEY is set, requests must carry that key."""
    require_extra("serve", "mt serve", "fastapi", "uvicorn", "python_multipart")
    from mt.memory.resources import Resources
    from mt.server import serve as server
    from mt.server.fields import Limits
    from mt.storage.config_file import gather
    from mt.translator.translator import Translator

    limits = Limits(max_characters, max_queue, os.environ.get("MT_API_KEY"), list(map(_origin, origins or ())))
    decoding = {"decoding.beam": beam, "decoding.inflect_terms": inflect_terms or None}
    settings = gather(config, {"device": device, "threads": threads, **decoding}, assignments or [])
    translators = [Translator.from_settings([model], settings) for model in models]
    offered = {code for each in translators for code in each.metadata.target_langs}
    default_lang = min(offered) if len(offered) == 1 else None
    for translator in translators:
        translator.use(Resources(glossaries or (), memories or (), default_lang, len(offered) > 1))
    server.serve(translators, host, port, limits)


def _origin(given: str) -> str:
    """As a browser sends it."""
    origin = given.rstrip("/").lower()
    if not re.fullmatch(r"\*|null|[a-z-]+://[^/?#*\s]+", origin):
        raise UserError(f"{given} is no origin.", "Give the scheme and host alone, such as https://example.org.")
    return re.sub(r"^(https://.*):443$|^(http://.*):80$", r"\1\2", origin)
