import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from mt.training.lanes import open_lanes


@pytest.fixture
def threads(request):
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(1)


@pytest.mark.parametrize(
    ("threads", "batch_tokens", "width", "expected"),
    [
        (1, 5000, 512, [1]),
        (2, 1500, 128, [1, 1]),
        (8, 400, 128, [1, 1]),
        (8, 400, 512, [4, 4]),
        (12, 9000, 1024, [6, 6]),
        (32, 9000, 64, [1] * 8),
    ],
    indirect=["threads"],
)
def test_lanes_run_side_by_side_within_the_threads_and_give_them_back(threads, batch_tokens, width, expected):
    together = threading.Barrier(len(expected), timeout=60)

    def own_threads(_):
        together.wait()
        return torch.get_num_threads()

    with open_lanes(batch_tokens, width) as lanes:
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

    with open_lanes(1000, 64) as lanes:
        with pytest.raises(KeyError):
            lanes.map(work, range(2))
        assert ended == [1]
