"""Work that requests ask for in the same turn of the event loop is done once for them all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from app.snapshots.folder import Snapshot

Question = TypeVar("Question")
Answer = TypeVar("Answer")

_MOST_TOGETHER = 32


class Gathering(Generic[Question, Answer]):
    """Nobody waits for company: a request that comes alone is answered alone, on the loop's next turn."""

    def __init__(self, answer: Callable[[Snapshot, list[Question]], Awaitable[Sequence[Answer]]]) -> None:
        self._answer = answer
        self._snapshot: Snapshot | None = None  # of the group that can still be joined
        self._group: list[tuple[Question, asyncio.Future[Answer]]] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def ask(self, snapshot: Snapshot, question: Question) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if snapshot is not self._snapshot or len(self._group) == _MOST_TOGETHER:
            self._snapshot, self._group = snapshot, []
            task = loop.create_task(self._serve(snapshot, self._group))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        answered: asyncio.Future[Answer] = loop.create_future()
        self._group.append((question, answered))
        return answered

    async def _serve(self, snapshot: Snapshot, group: list[tuple[Question, asyncio.Future[Answer]]]) -> None:
        if group is self._group:
            self._snapshot, self._group = None, []
        try:
            answers = await self._answer(snapshot, [question for question, _ in group])
            for (_, answered), answer in zip(group, answers, strict=True):
                if not answered.done():
                    answered.set_result(answer)
        except Exception as error:
            for _, answered in group:
                if not answered.done():
                    answered.set_exception(error)
