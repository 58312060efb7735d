"""Work that requests ask for at about the same time is done once for them all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from app.snapshots.folder import Snapshot

Question = TypeVar("Question")
Answer = TypeVar("Answer")

_QUIET_TURNS = 2  # a request that has just arrived takes that many to ask


class Gathering(Generic[Question, Answer]):
    """A group is answered once the loop brings nobody new, so no one waits while the worker idles."""

    def __init__(self, answer: Callable[[Snapshot, list[Question]], Awaitable[Sequence[Answer]]], most: int) -> None:
        self._answer, self._most = answer, most
        self._snapshot: Snapshot | None = None  # of the group that can still be joined
        self._group: list[tuple[Question, asyncio.Future[Answer]]] = []
        self._tasks: set[asyncio.Task[None]] = set()

    def ask(self, snapshot: Snapshot, question: Question) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if snapshot is not self._snapshot or len(self._group) == self._most:
            self._snapshot, self._group = snapshot, []
            task = loop.create_task(self._serve(snapshot, self._group))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        answered: asyncio.Future[Answer] = loop.create_future()
        self._group.append((question, answered))
        return answered

    async def _serve(self, snapshot: Snapshot, group: list[tuple[Question, asyncio.Future[Answer]]]) -> None:
        size = 0
        while group is self._group and len(group) > size:
            size = len(group)
            for _ in range(_QUIET_TURNS):
                await asyncio.sleep(0)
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
