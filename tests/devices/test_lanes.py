import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from mt.devices.lanes import open_lanes
from tests.toys import CPU


@pytest.mark.parametrize(
    ("threads", "tasks", "width", "expected"),
    [
        (1, 25, 512, [1]),
        (2, 8, 128, [1, 1]),
        (8, 1, 128, [1]),
        (8, 1, 512, [8]),
        (8, 2, 128, [1, 1]),
        (8, 2, 512, [4, 4]),
        (12, 45, 1024, [6, 6]),
        (32, 45, 64, [1] * 8),
    ],
    indirect=["threads"],
)
def test_lanes_run_side_by_side_within_the_threads_and_give_them_back(threads, tasks, width, expected):
    together = threading.Barrier(len(expected), timeout=60)

    def own_threads(_):
        together.wait()
        return torch.get_num_threads()

    with open_lanes(CPU, tasks, width) as lanes:
        assert lanes.map(own_threads, range(lanes.count)) == expected
        assert torch.get_num_threads() == threads
    with ThreadPoolExecutor() as later:
        assert later.submit(torch.get_num_threads).result() == threads


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_an_error_waits_for_the_other_lanes(threads):
    ended = []

    def work(lane):
        if not lane:
            raise KeyError
        time.sleep(0.05)
        ended.append(lane)

    with open_lanes(CPU, 2, 64) as lanes:
        with pytest.raises(KeyError):
            lanes.map(work, range(2))
        assert ended == [1]


@pytest.mark.parametrize("threads", [2], indirect=True)
def test_an_interrupt_drops_the_calls_that_have_not_started(threads):
    started, dropped = threading.Barrier(3, timeout=60), threading.Event()

    def work():
        started.wait()
        dropped.wait(60)

    with pytest.raises(KeyboardInterrupt), open_lanes(CPU, 3, 64) as lanes:
        calls = [lanes.pool.submit(work) for _ in range(3)]
        calls[2].add_done_callback(lambda _: dropped.set())
        started.wait()
        raise KeyboardInterrupt
    assert [call.cancelled() for call in calls] == [False, False, True]
