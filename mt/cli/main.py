"""The `mt` command, and the one place where errors become messages and exit codes."""

import atexit
import errno
import gc
import os
import signal
import sys
from importlib.metadata import version
from inspect import getdoc
from typing import Annotated, NoReturn

import typer

from mt.cli import check, data, evaluate, export, inspect, report, review, score, serve, tokenizer, train, translate
from mt.cli.help import Command
from mt.cli.options import with_corpora_spelled_out
from mt.cli.terminal import show_log
from mt.errors import ExplainedError, Failure, Stopped, UserError

_SIGPIPE = 13
# Modules and documents are many small objects that all stay. At Python's 700, collecting takes a quarter of their time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for command in (
    train.train,
    translate.translate,
    check.check,
    review.review,
    evaluate.evaluate,
    data.data,
    tokenizer.tokenizer,
    score.score,
    export.export,
    report.report,
    inspect.inspect,
    serve.serve,
):
    app.command(cls=Command, short_help=getdoc(command))(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mt {version('mt-trainer')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Train a Transformer translator on your own parallel text, then use it and score it."""


def _stop(number: int, _: object) -> NoReturn:
    raise Stopped(number)


def main() -> NoReturn:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # the system frees what is left, far sooner than a last collection would
    signal.signal(signal.SIGTERM, _stop)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    handler, message, code = show_log(), "", 0
    try:
        app(with_corpora_spelled_out(sys.argv[1:]), prog_name="mt")
    except SystemExit as ended:
        if not isinstance(ended.__context__, BrokenPipeError):  # typer has silenced that one, but exits with 1
            raise
        code = 128 + _SIGPIPE
    except Stopped as stopped:
        code = 128 + stopped.signal
    except UserError as error:
        message, code = _message(error), 2
    except Failure as error:
        message, code = _message(error), 1
    except OSError as error:
        message, code = _explain(error)
    finally:
        handler.close()
    if message:
        print(f"error: {message}", file=sys.stderr)
    sys.exit(code)


def _message(error: ExplainedError) -> str:
    """With each setting as the running command's flag for it, or else as its YAML key."""
    commands = typer.main.get_group(app).commands
    command = next(commands[word] for word in sys.argv[1:] if word in commands)
    flags = {flag for parameter in command.params for flag in parameter.opts}

    def spelled(key: str) -> str:
        section, _, name = key.rpartition(".")
        flag = "--target-lang" if key == "to" and "--target-lang" in flags else "--" + name.replace("_", "-")
        return flag if flag in flags or not section else key

    message = error.message(spelled)
    names_a_key = any(spelled(key) == key for key in error.settings)
    return f"{message} A key goes in a config, or in --set KEY=VALUE." if names_a_key else message


def _explain(error: OSError) -> tuple[str, int]:
    where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        advice = "Files and checkpoints written earlier are whole. Free some space, and run the same command again."
        return f"{where}the disk is full ({error.strerror}).\n{advice}", 1
    bad_path = (errno.EACCES, errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EROFS, errno.ENAMETOOLONG)
    if error.errno in bad_path:
        return f"{where}{error.strerror}. Check the path and its permissions.", 2
    return f"{where}{error.strerror or error}", 1
