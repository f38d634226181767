from functools import partial

import numpy as np
import pytest
import torch

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.devices.distributed import Processes
from mt.devices.lanes import Lanes
from mt.training.step import TrainStep
from tests.toys import FEW_PAIRS, MINUTE, random_model, random_store, sets

STORE = random_store(40)
BATCHES = [Batch.from_store(STORE, np.arange(start, end), 1) for start, end in ((0, 24), (24, 40), (3, 6), (0, 40))]


@pytest.fixture
def compile_with(monkeypatch):
    """Another backend takes the place of torch's own, which needs a minute for each shape."""
    real = torch.compile
    yield lambda backend: monkeypatch.setattr(torch, "compile", partial(real, backend=backend))
    torch.compiler.reset()


def train_step(dropout=0, device="cpu", encoder_layers=1, **settings):
    model = random_model(dropout=dropout, encoder_layers=encoder_layers, decoder_layers=1).to(device)
    return TrainStep(model, STORE.target_counts(23), TrainingConfig(**settings), Processes(), Lanes())


def learn(step, batches=BATCHES):
    """The losses, and the momentum that all the gradients went into."""
    return [step(batch, update, 0.01) for update, batch in enumerate(batches, 1)], step.tensors()["momentum"]


def test_the_compiled_step_equals_the_plain_one(compile_with):
    compile_with("aot_eager")
    compiled, plain = (train_step(sampled_softmax=True) for _ in range(2))
    compiled.compile(BATCHES[:1])
    torch.testing.assert_close(learn(compiled, 2 * BATCHES[:1]), learn(plain, 2 * BATCHES[:1]), atol=1e-6, rtol=1e-4)


def test_layers_share_their_code_and_all_is_compiled_before_the_first_update(compile_with):
    graphs = []
    compile_with(lambda graph, _: graphs.append(graph) or graph)
    step = train_step(encoder_layers=5)
    step.compile(BATCHES)
    compiled = len(graphs)
    others = [Batch.from_store(STORE, np.arange(start, 30), 1) for start in range(8)]
    torch.testing.assert_close(learn(step, others), learn(train_step(encoder_layers=5), others), atol=1e-6, rtol=1e-4)
    assert 2 <= compiled == len(graphs) <= 6


def test_compiled_dropout_follows_from_the_update_alone(compile_with):
    compile_with("eager")
    step = train_step(dropout=0.3)
    step.compile(BATCHES[:1])
    first, other, again = (step(BATCHES[0], update, 0) for update in (1, 2, 1))
    assert first == again != other


@pytest.mark.parametrize("sound_passes", [0, 4], ids=["while compiling", "in the second update"])
def test_a_failure_of_compiled_code_is_a_warning_and_the_update_is_done_plain(compile_with, sound_passes, monkeypatch):
    passes, warnings = iter(range(sound_passes)), []

    def failing(graph, _):
        def run(*inputs):
            if next(passes, None) is None:
                raise OSError("no compiler\nand a page of details")
            return graph(*inputs)

        return run

    compile_with(failing)
    monkeypatch.setattr("mt.training.compiling.worker.log.warning", warnings.append)
    step = train_step()
    step.compile(BATCHES[:1])
    torch.testing.assert_close(learn(step), learn(train_step()), atol=1e-6, rtol=1e-4)
    assert warnings == ["Compiling failed, so the run goes on without it: no compiler"]


def test_a_run_can_be_resumed_with_compiling_on_or_off(mt, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda function: function)
    monkeypatch.setattr("mt.training.compiling.worker._PASSES_TO_COMPILE", 1)
    command = "train", *FEW_PAIRS, *MINUTE, "--out", tmp_path / "run"
    for steps, setting in enumerate(["auto", "true", "false"], 1):
        log = mt(*command, "--steps", steps, *sets(training__compile=setting)).err
        assert ("Compiling the model" in log) == (setting == "true") and "failed" not in log
    assert "true, false or auto" in mt(*command, *sets(training__compile="maybe"), expect=2).err


@pytest.mark.gpu
def test_cuda_graphs_give_the_updates_of_the_plain_step(monkeypatch):
    monkeypatch.setattr("mt.training.compiling.worker.log.warning", pytest.fail)
    compiled, plain = (train_step(device="cuda", micro_batch_tokens=120) for _ in range(2))
    compiled.compile(BATCHES[:2])
    torch.testing.assert_close(learn(compiled), learn(plain), atol=1e-4, rtol=1e-2)
