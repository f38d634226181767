"""One worker that translates together all the requests that arrived while it was busy."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mt.translator.messages import Text
from mt.translator.translator import Translator


class QueueFull(Exception):
    pass


@dataclass(frozen=True)
class _Order:
    translator: Translator
    target_lang: str
    texts: Sequence[str | Text]
    answer: asyncio.Future[list[str]]


class Batcher:
    def __init__(self, most_waiting: int) -> None:
        self._most_waiting = most_waiting
        self._waiting: list[_Order] = []
        self._worker: asyncio.Task[None] | None = None

    async def translate(self, translator: Translator, target_lang: str, texts: Sequence[str | Text]) -> list[str]:
        if len(self._waiting) >= self._most_waiting:
            raise QueueFull
        order = _Order(translator, target_lang, texts, asyncio.get_running_loop().create_future())
        self._waiting.append(order)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(order.answer)

    async def _work(self) -> None:
        while self._waiting:
            groups = defaultdict(list)
            for order in self._waiting:
                groups[order.translator, order.target_lang].append(order)
            self._waiting = []
            for orders in groups.values():
                await self._answer(orders)

    async def _answer(self, orders: list[_Order]) -> None:
        first, texts = orders[0], [text for order in orders for text in order.texts]
        try:
            translations = iter(
                await asyncio.to_thread(lambda: first.translator.translate(texts, to=first.target_lang))
            )
        except Exception as error:
            if len(orders) == 1:
                first.answer.set_exception(error)
            for order in orders if len(orders) > 1 else ():  # one bad request must not fail the others
                await self._answer([order])
        else:
            for order in orders:
                order.answer.set_result([next(translations) for _ in order.texts])
