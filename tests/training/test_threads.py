import pytest

from mt.training.threads import ThreadTuner


def share_of_the_best(most, free_cores):
    """Tokens in ten simulated minutes, against those with the best count at every moment."""
    tuner, threads, tokens, best = ThreadTuner(most, 0, 0), most, 0, 0
    for tick in range(1, 6000):
        free = free_cores(tick / 10)
        speeds = {most >> k: (most >> k) ** 0.7 if most >> k <= free else 0.25 for k in range(most.bit_length())}
        tokens, best = tokens + speeds[threads], best + max(speeds.values())
        threads = tuner.threads(tick / 10, tokens)
    return tokens / best


@pytest.mark.parametrize("most", [1, 2, 6, 16])
def test_free_cores_are_used(most):
    assert share_of_the_best(most, lambda _: most) > 0.97


@pytest.mark.parametrize("most", [2, 6, 16])
def test_threads_give_way_to_another_program_and_come_back(most):
    assert share_of_the_best(most, lambda _: 1) > 0.9
    assert share_of_the_best(most, lambda seconds: most - (100 < seconds < 250)) > 0.85
