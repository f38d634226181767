import gc
import io
import os
import sys
from dataclasses import dataclass

import pytest
import torch
from filelock import FileLock
from hypothesis import HealthCheck, Phase, settings

from mt.cli.main import main
from tests.toys import SMALL, TOY, toy_flags, untrained_folder

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    suppress_health_check=HealthCheck,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    os.environ.update(XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache")), OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _one_thread():
    """Loading a CTranslate2 model sets torch's number too, since they share OpenMP."""
    torch.set_num_threads(1)


@pytest.fixture
def threads(request):
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(1)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through all of torch and transformers


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def mt():
    """Run the command line in this process, which saves importing torch each time."""

    def run(*arguments, stdin="", expect=0):
        streams = [io.TextIOWrapper(io.BytesIO(content), "utf-8") for content in (stdin.encode(), b"", b"")]
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
            patch.setattr(sys, "argv", ["mt", *map(str, arguments)])
            patch.setattr("signal.signal", lambda *_: None)
            for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
                patch.setattr(sys, name, stream)
            main()
        outcome = Outcome(
            ended.value.code, *(stream.flush() or stream.buffer.getvalue().decode() for stream in streams[1:])
        )
        assert outcome.code == expect, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def trained(mt, tmp_path_factory):
    """The folder of a finished English-to-German run that has learned the toy grammar. All workers share it."""
    own = tmp_path_factory.getbasetemp()
    out = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained"
    held_out = [
        word
        for split in ("valid", "test")
        for word in (f"--{split}-source", TOY / f"{split}.en", f"--{split}-target", TOY / f"{split}.de")
    ]
    with FileLock(out.with_suffix(".lock")):
        if not (out / "result.json").exists():
            mt("train", *toy_flags(), *held_out, *SMALL, "--steps", 500, "--set", "training.markup=0.3", "--out", out)
    return out


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """A model folder with random weights, which writes nonsense."""
    return untrained_folder(tmp_path_factory.mktemp("untrained"))


@pytest.fixture(scope="session")
def exported(mt, trained, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported") / "fp32"
    mt("export", trained, "--format", "ctranslate2", "--quantization", "fp32", "--out", out)
    return out
