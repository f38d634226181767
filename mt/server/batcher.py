"""One worker that translates in short rounds, each with texts from as many waiting requests as fit."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from starlette.exceptions import HTTPException

from mt.translator.messages import Text

Work = Callable[[Sequence[Text]], list[Any]]
"""Gives a result for each text. Requests with equal work can share a round."""

# Enough to fill a batch, and few enough that the next request waits only briefly. A longer text has a round to itself.
_CHARACTERS_IN_A_ROUND = 3000


@dataclass(eq=False)
class _Request:
    work: Work
    texts: Sequence[Text]
    answer: asyncio.Future[list[Any]]  # it is cancelled when the client leaves
    done: list[Any] = field(default_factory=list)

    @property
    def left(self) -> Sequence[Text]:
        return self.texts[len(self.done) :]


class Batcher:
    def __init__(self, most_waiting: int) -> None:
        self._most_waiting = most_waiting
        self._requests: list[_Request] = []  # the oldest first
        self._in_this_round: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None

    async def translate(self, work: Work, texts: Sequence[Text]) -> list[Any]:
        if sum(request not in self._in_this_round for request in self._unanswered()) >= self._most_waiting:
            raise HTTPException(503, "Too many requests are waiting. Try again shortly.", {"Retry-After": "1"})
        if not texts:
            return []
        request = _Request(work, texts, asyncio.get_running_loop().create_future())
        self._requests.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answer

    def _unanswered(self) -> list[_Request]:
        self._requests = [request for request in self._requests if not request.answer.done()]
        return self._requests

    async def _work(self) -> None:
        """The shortest requests go first, but in every third round the oldest do, so that neither kind starves."""
        for number in count(1):
            requests = self._unanswered()
            if not requests:
                return
            if number % 3:
                requests = sorted(requests, key=lambda request: sum(len(text.string) for text in request.left))
            shares = _one_round(requests)
            self._in_this_round = list(shares)
            await self._translate(shares)

    async def _translate(self, shares: dict[_Request, list[Text]]) -> None:
        first, texts = next(iter(shares)), [text for share in shares.values() for text in share]
        try:
            translations = iter(await asyncio.to_thread(first.work, texts))
        except Exception as error:
            if len(shares) > 1:  # one bad request must not fail the others
                for request, share in shares.items():
                    await self._translate({request: share})
            elif not first.answer.done():
                first.answer.set_exception(error)
            return
        for request, share in shares.items():
            request.done += [next(translations) for _ in share]
            if not request.left and not request.answer.done():
                request.answer.set_result(request.done)


def _one_round(requests: Sequence[_Request]) -> dict[_Request, list[Text]]:
    shares: dict[_Request, list[Text]] = {}
    room = _CHARACTERS_IN_A_ROUND
    for request in (each for each in requests if each.work == requests[0].work):
        for text in request.left:
            room -= len(text.string)
            if room < 0 and shares:
                return shares
            shares.setdefault(request, []).append(text)
    return shares
