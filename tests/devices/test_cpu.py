import itertools

import pytest

from mt.devices.cpu import map_ahead


@pytest.mark.parametrize("count", [0, 1, 3, 50])
def test_results_come_in_order(count):
    assert list(map_ahead(str, range(count))) == [str(number) for number in range(count)]


def test_only_a_few_items_are_taken_ahead():
    numbers = itertools.count()
    assert next(map_ahead(str, numbers)) == "0" and next(numbers) < 5
