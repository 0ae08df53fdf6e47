"""A long task that is no run: many calls to one model, with progress, a stop and a budget."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial

from evalcore.domain.errors import CallError, FatalCallError, cause_text
from evalcore.domain.figures import dollars
from evalcore.engine.lease import Ending, Lease, LeaseLostError
from evalcore.engine.services import Services
from evalcore.models.halt import Halt
from evalcore.store.database import Transaction

_STORE_SECONDS = 0.3


class Errand[T](ABC):
    """What `work` puts into `unstored` is handed to `store`, in a transaction that holds the lease."""

    def __init__(self, lease: Lease) -> None:
        self.lease, self.database = lease, lease.runtime.database
        self.halt = Halt()
        self.services = Services(lease.runtime, self.halt, budget=lease.budget)
        self.unstored: list[T] = []
        self.errors: list[str] = []
        self.fatal = ""

    @abstractmethod
    async def work(self) -> None: ...

    @abstractmethod
    def store(self, db: Transaction, results: list[T]) -> None: ...

    @abstractmethod
    def said(self, *, is_over: bool) -> str: ...

    async def supervise(self) -> Ending:
        work, is_stopped = asyncio.create_task(self.work()), False
        try:
            while True:
                is_over = bool((await asyncio.wait([work], timeout=_STORE_SECONDS))[0])
                results, self.unstored = self.unstored, []
                is_stopped |= await self.lease.persisting(partial(asyncio.to_thread, self._save, results))
                if is_over:
                    break
                if is_stopped or self.lease.is_shutting_down:
                    self.halt.request()
            if not work.cancelled():
                work.result()
        except LeaseLostError:
            raise
        except Exception as error:
            self.fatal = cause_text(error)
        finally:
            work.cancel()
        is_known = all(meter.is_known for meter in self.services.meters)
        said = f"{self.said(is_over=True)} Cost: {dollars(self.spent if is_known else None)}."
        if self.fatal or self.errors:
            return Ending(
                "failed", f"{said} {self.fatal or f'{len(self.errors):,} more failed: {self.errors[0]}'}"
            )
        if self.halt.requested:
            return Ending("stopped", said) if is_stopped else Ending("queued")
        return Ending("finished", said)

    async def in_lanes(self, count: int, step: Callable[[], Awaitable[bool]]) -> None:
        """Each lane repeats `step` until it says that nothing is left."""

        async def lane() -> None:
            is_left = True
            while is_left and not self.halt.requested:
                try:
                    is_left = await step()
                except Exception as error:
                    if isinstance(error, CallError) and not isinstance(error, FatalCallError):
                        self.errors.append(str(error))
                    else:
                        self.fatal = self.fatal or cause_text(error)
                        self.halt.request()

        await asyncio.gather(*(lane() for _ in range(count)), return_exceptions=True)

    @property
    def spent(self) -> float:
        return self.lease.task.spent + sum(meter.spent for meter in self.services.meters)

    def _save(self, results: list[T]) -> bool:
        withheld = self.lease.task.withheld + sum(meter.withheld for meter in self.services.meters)
        with self.database.write() as db:
            is_stopped = self.lease.renew(
                db, message=self.said(is_over=False), spent=self.spent, withheld=withheld
            )
            if results:
                self.store(db, results)
        return is_stopped
