"""A real process that runs `mt`, forked from one that has imported torch, which takes longer than a test's training."""

import multiprocessing
import os
import resource
import socket
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["mt.training.run", "pytest"])


def _run(arguments, environment, log, largest_file):
    from mt.cli.main import main

    os.environ.update(environment)
    for descriptor in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), descriptor)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv = ["mt", *arguments]
    main()


class Forked:
    def __init__(self, *arguments, environment=(), largest_file=None):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        given = list(map(str, arguments)), os.environ | dict(environment), self._log.name, largest_file
        self.process = _FORKS.Process(target=_run, args=given, daemon=True)
        self.process.start()

    def signal(self, number):
        os.kill(self.process.pid, number)

    def finish(self):
        """Its exit code, and all that it printed."""
        self.process.join()
        with self._log:
            return self.process.exitcode, Path(self._log.name).read_text("utf-8")


def two_processes(*arguments):
    """Of one run, as torchrun would start them."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1]), "WORLD_SIZE": "2"}
    return [Forked(*arguments, environment=place | {"RANK": rank, "LOCAL_RANK": rank}) for rank in "01"]
