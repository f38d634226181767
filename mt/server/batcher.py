"""One worker that translates in short rounds, each with texts from as many waiting requests as fit."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

from mt.translator.messages import Text

Work = Callable[[Sequence[Text]], list[list[str]]]
"""Gives the translations of each text, best first. Requests with equal work can share a round."""

_CHARACTERS_IN_A_ROUND = 3000  # a longer text has a round to itself


class QueueFull(Exception):
    pass


@dataclass(eq=False)
class _Order:
    work: Work
    texts: Sequence[Text]
    answer: asyncio.Future[list[list[str]]]  # it is cancelled when the client leaves
    done: list[list[str]] = field(default_factory=list)

    @property
    def left(self) -> Sequence[Text]:
        return self.texts[len(self.done) :]


class Batcher:
    def __init__(self, most_waiting: int) -> None:
        self._most_waiting = most_waiting
        self._orders: list[_Order] = []  # the oldest first
        self._in_this_round: list[_Order] = []
        self._worker: asyncio.Task[None] | None = None

    async def translate(self, work: Work, texts: Sequence[Text]) -> list[list[str]]:
        if sum(order not in self._in_this_round for order in self._unanswered()) >= self._most_waiting:
            raise QueueFull
        if not texts:
            return []
        order = _Order(work, texts, asyncio.get_running_loop().create_future())
        self._orders.append(order)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await order.answer

    def _unanswered(self) -> list[_Order]:
        self._orders = [order for order in self._orders if not order.answer.done()]
        return self._orders

    async def _work(self) -> None:
        """The shortest requests go first, but in every third round the oldest do, so that neither kind starves."""
        for number in count(1):
            orders = self._unanswered()
            if not orders:
                return
            if number % 3:
                orders = sorted(orders, key=lambda order: sum(len(text.string) for text in order.left))
            shares = _one_round(orders)
            self._in_this_round = list(shares)
            await self._translate(shares)

    async def _translate(self, shares: dict[_Order, list[Text]]) -> None:
        first, texts = next(iter(shares)), [text for share in shares.values() for text in share]
        try:
            translations = iter(await asyncio.to_thread(first.work, texts))
        except Exception as error:
            if len(shares) > 1:  # one bad request must not fail the others
                for order, share in shares.items():
                    await self._translate({order: share})
            elif not first.answer.done():
                first.answer.set_exception(error)
            return
        for order, share in shares.items():
            order.done += [next(translations) for _ in share]
            if not order.left and not order.answer.done():
                order.answer.set_result(order.done)


def _one_round(orders: Sequence[_Order]) -> dict[_Order, list[Text]]:
    shares: dict[_Order, list[Text]] = {}
    room = _CHARACTERS_IN_A_ROUND
    for order in (each for each in orders if each.work == orders[0].work):
        for text in order.left:
            room -= len(text.string)
            if room < 0 and shares:
                return shares
            shares.setdefault(order, []).append(text)
    return shares
