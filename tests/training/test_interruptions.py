import json
import random
import re
import shutil
import signal
import sys
import time

import pytest
import safetensors.torch
import torch
from filelock import FileLock

from tests.forked import Forked, two_processes
from tests.toys import FEW_PAIRS, MINUTE, metrics, sets, spawn, toy_flags

SAVE_EVERY = 7
STEPS = 21 * SAVE_EVERY + 1
NOISY = sets(training__dropout=0.1, training__word_dropout=0.1, training__sampled_softmax=True)
OFTEN = sets(training__save_every=SAVE_EVERY, training__validate_every=40)
TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
    "-m",
    "--",
    "mt",
]


def command(out, steps=STEPS):
    return "train", *FEW_PAIRS, *MINUTE, *NOISY, *OFTEN, "--steps", steps, "--out", out


def saved_updates(run):
    return sorted(int(path.stem.removeprefix("update-")) for path in run.glob("checkpoints/update-*")) or [0]


def wait_for_checkpoint(run, forked, after=0):
    while saved_updates(run)[-1] <= after and forked.process.is_alive():
        time.sleep(0.005)


def weights(run):
    return (run / "model/model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def left_alone(mt, tmp_path_factory):
    run = tmp_path_factory.mktemp("alone") / "run"
    mt(*command(run))
    return run


def test_a_run_killed_again_and_again_equals_one_left_alone(mt, left_alone, tmp_path):
    run, chance = tmp_path / "run", random.Random(0)
    for kills in range(4):
        reached = saved_updates(run)[-1]
        process = Forked(*command(run))
        if not kills:  # once while it is still setting up
            while not (run / "run.json").exists() and process.process.is_alive():
                time.sleep(0.001)
        else:
            wait_for_checkpoint(run, process, reached + chance.randrange(30))
            time.sleep(chance.random() * 0.05)
        process.signal(signal.SIGKILL)
        code, log = process.finish()
        assert code == -signal.SIGKILL, log
        assert not reached or f"Resuming at update {reached}." in log
        logged = [
            json.loads(line)["update"]
            for path in run.glob("metrics.jsonl")
            for line in path.read_bytes().split(b"\n")[:-1]
        ]
        assert max(logged, default=0) - saved_updates(run)[-1] <= SAVE_EVERY
        assert saved_updates(run)[-1] - saved_updates(run)[-2:][0] <= SAVE_EVERY
    mt(*command(run))
    assert weights(run) == weights(left_alone)
    assert [each["loss"] for each in metrics(run, "valid")] == [each["loss"] for each in metrics(left_alone, "valid")]
    assert not list(run.rglob(".partial-*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exits(mt, left_alone, tmp_path, number):
    process = Forked(*command(tmp_path / "run"))
    wait_for_checkpoint(tmp_path / "run", process)
    process.signal(number)
    code, log = process.finish()
    assert code == 128 + number and "Traceback" not in log
    assert int(re.search(r"saved at update (\d+)", log)[1]) == saved_updates(tmp_path / "run")[-1]
    mt(*command(tmp_path / "run"))
    assert weights(tmp_path / "run") == weights(left_alone)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:500], lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]]
)
def test_a_damaged_checkpoint_is_named_and_the_one_before_is_used(mt, left_alone, tmp_path, damage):
    run = shutil.copytree(left_alone, tmp_path / "run")
    older, newest = sorted(run.glob("checkpoints/*"))
    newest.write_bytes(damage(newest.read_bytes()))
    log = mt(*command(run)).err
    assert f"{newest} is damaged" in log and f"Resuming at update {STEPS - 1}" in log
    assert weights(run) == weights(left_alone)
    for path in (older, newest):
        path.write_bytes(damage(path.read_bytes()))
    assert "every checkpoint" in mt(*command(run), expect=2).err


def test_a_run_on_two_threads_resumes_to_the_same_bytes(mt, tmp_path):
    def on_two_threads(name):
        return *command(tmp_path / name, 80), "--set", "threads=2"

    stopped = Forked(*on_two_threads("stopped"))
    wait_for_checkpoint(tmp_path / "stopped", stopped)
    stopped.signal(signal.SIGTERM)
    assert "Stopped and saved" in stopped.finish()[1]
    for name in ("stopped", "alone"):
        mt(*on_two_threads(name))
    assert weights(tmp_path / "stopped") == weights(tmp_path / "alone")


def test_a_second_process_cannot_write_the_same_run(mt, left_alone):
    with FileLock(left_alone / ".lock"):
        assert "another process" in mt(*command(left_alone, STEPS + 5), expect=2).err


def test_a_full_disk_leaves_the_last_checkpoint_whole(mt, left_alone, tmp_path):
    run = shutil.copytree(left_alone, tmp_path / "run")
    limit = next(run.glob("checkpoints/*")).stat().st_size // 2
    code, log = Forked(*command(run, STEPS + 5), largest_file=limit).finish()
    assert code == 1 and "the disk is full" in log and "Traceback" not in log
    assert f"Resuming at update {STEPS}" in mt(*command(run, STEPS + 5)).err


def test_two_processes_give_the_same_updates_as_one(mt, tmp_path):
    plain = (
        *FEW_PAIRS,
        *MINUTE,
        *sets(training__dropout=0, training__sampled_softmax=True, training__micro_batch_tokens=150),
        "--steps",
        3,
    )
    mt("train", *plain, "--out", tmp_path / "one")
    process = spawn("train", *plain, "--out", tmp_path / "two", command=TORCHRUN)
    printed, log = process.communicate()
    assert process.returncode == 0 and printed.count(b"model:") == 1, log.decode()
    one, two = (
        safetensors.torch.load_file(next(tmp_path.glob(f"{name}/checkpoints/*3.safetensors")))
        for name in ("one", "two")
    )
    torch.testing.assert_close(one["momentum"], two["momentum"], atol=1e-6, rtol=1e-3)
    torch.testing.assert_close(one["weights"], two["weights"], atol=2e-4, rtol=0)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_when_one_of_two_processes_is_stopped_both_exit_and_one_resumes(mt, tmp_path, number):
    pair = two_processes(*command(tmp_path / "run", 40))
    wait_for_checkpoint(tmp_path / "run", pair[0])
    pair[1].signal(number)
    codes, logs = zip(*(process.finish() for process in pair), strict=True)
    assert codes == ((1, -9) if number == signal.SIGKILL else (143, 143)), logs
    assert "Traceback" not in logs[0]
    assert "Resuming at update" in mt(*command(tmp_path / "run", 40)).err
    assert saved_updates(tmp_path / "run")[-1] == 40


@pytest.mark.gpu
def test_a_run_moves_from_a_gpu_to_the_cpu_and_back(mt, tmp_path):
    for steps, device in ((20, "cuda"), (40, "cpu"), (60, "cuda")):
        mt("train", *toy_flags(), "--preset", "tiny", "--device", device, "--steps", steps, "--out", tmp_path / "run")
    assert (
        len(
            {
                mt("translate", tmp_path / "run", "--device", device, stdin="A dog sees a cat.\n").out
                for device in ("cpu", "cuda")
            }
        )
        == 1
    )
