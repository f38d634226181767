"""What a paper needs of a run: the plain recipe, and a record of how it was trained."""

import json
from importlib.metadata import version

import pytest
import torch
import yaml
from safetensors.torch import load_file

from mt.devices.precision import tensor_float_32
from tests.toys import MINUTE, TOY, metrics, sets

COMMAND = "train", "--source", TOY / "valid.en", "--target", TOY / "valid.de", *MINUTE


def stages(path):
    history = json.loads(path.read_bytes())["history"]
    return [(stage["from_update"], stage["budget"]["steps"], stage["mt_version"]) for stage in history]


def test_a_run_records_its_version_and_each_extension_of_its_budget(mt, tmp_path):
    for steps in (2, 2, 3, 5):
        mt(*COMMAND, "--steps", steps, "--out", tmp_path)
    expected = [(update, steps, version("mt-trainer")) for update, steps in ((0, 2), (2, 3), (3, 5))]
    assert stages(tmp_path / "run.json") == stages(tmp_path / "result.json") == expected


def test_classic_trains_on_the_corpus_alone(mt, tmp_path):
    def tokens_of_an_epoch(name, *options):
        mt(*COMMAND, *options, *sets(tokenizer__vocab_size=500), "--epochs", 1, "--out", tmp_path / name)
        return metrics(tmp_path / name, "valid")[-1]["tokens"]

    plain = tokens_of_an_epoch("plain", *sets(training__markup=0, training__terms=0, training__noise=0))
    assert tokens_of_an_epoch("classic", "--preset", "classic") == plain < tokens_of_an_epoch("default")


def test_a_run_resumes_with_what_its_preset_meant_when_it_began(mt, tmp_path):
    mt(*COMMAND, "--preset", "classic", *sets(training__noise=0.08), "--steps", 1, "--out", tmp_path)
    assert "Resuming at update 1" in mt(*COMMAND, "--preset", "classic", "--steps", 2, "--out", tmp_path).err
    assert yaml.safe_load((tmp_path / "config.yaml").read_bytes())["training"]["noise"] == 0.08


@pytest.mark.parametrize("on", [True, False])
def test_each_head_start_can_be_turned_off(mt, tmp_path, on):
    still = sets(training__adam_rate=1e-9, training__muon_rate=1e-9)
    mt(
        *COMMAND,
        *still,
        *sets(training__counted_bias=on, training__start_by_copying=on),
        "--steps",
        1,
        "--out",
        tmp_path,
    )
    weights = load_file(tmp_path / "model/model.safetensors")
    copies = torch.allclose(weights["decoder.0.cross_attention.value.weight"], torch.eye(16), atol=1e-4)
    assert (copies, bool(weights["output_bias"].abs().max() > 0.1)) == (on, on)


def test_torch_can_be_asked_for_its_precision_while_training_rounds_products():
    def settings():
        backends = torch.backends.cuda, torch.backends.mkldnn
        return torch.get_float32_matmul_precision(), *(each.matmul.fp32_precision for each in backends)

    before = settings()
    with tensor_float_32():
        assert settings() == ("high", "tf32", before[2])
    assert settings() == before
