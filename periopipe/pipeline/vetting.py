"""What a worker of a cluster that we did not start must show before it is given work."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from periopipe import __version__
from periopipe.errors import UserError
from periopipe.store.files import exists, remove, write_bytes
from periopipe.urls import check_reachable

if TYPE_CHECKING:
    from distributed import Client

_passed: set[str] = set()


@dataclass(frozen=True)
class Requirement:
    """A check that raises UserError. Each worker makes it once, also one that joins late."""

    check: Callable[[], None]
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def meet(self) -> None:
        if self.token not in _passed:
            self.check()
            _passed.add(self.token)


def vet(client: Client, requirements: Sequence[Requirement]) -> None:
    # A closure travels by value, so a worker without periopipe can still run it and say so.
    def version() -> str:
        import periopipe

        return periopipe.__version__

    for worker, found in client.run(version, on_error="return").items():
        if _is_failure(found):
            raise UserError(f"The worker at {worker} cannot run periopipe: {found}. Install it there.")
        if isinstance(found, str) and found != __version__:
            raise UserError(f"The worker at {worker} has periopipe {found}, not {__version__}.")
    for worker, found in client.run(_meet_in_thread, requirements, on_error="return").items():
        if _is_failure(found):
            raise unfit(worker, found)


def unfit(worker: str, cause: Exception) -> UserError:
    return UserError(f"The worker at {worker} cannot take part: {cause}")


def check_version(wanted: str) -> None:
    if wanted != __version__:
        raise UserError(f"it has periopipe {__version__}, not {wanted}.")


def check_store(store: str, probe: str) -> None:
    """The probe is a file that the driver has just written. A cache of the worker's own would lack it."""
    check_reachable(store)
    try:
        if not exists(probe):
            raise UserError(
                f"it cannot see the cache at {store}. Give --cache a place that all workers share."
            )
        write_bytes(answer := f"{probe}.{uuid.uuid4().hex}.partial", b"")
        remove(answer)
    except OSError as error:
        raise UserError(f"it cannot write to the cache at {store} ({error}).") from None


def check_files(urls: Sequence[str]) -> None:
    for url in urls:
        check_reachable(url)
        try:
            seen = exists(url)
        except OSError:
            seen = False
        if not seen:
            raise UserError(f"it cannot see {url}. Put the source where all workers find it by that name.")


def _is_failure(answer: object) -> bool:
    """A broken connection only means that the worker has just left."""
    return isinstance(answer, Exception) and not isinstance(answer, OSError)


async def _meet_in_thread(requirements: Sequence[Requirement]) -> None:
    """A check may take a while, and the worker must go on answering the scheduler."""
    import asyncio

    for requirement in requirements:
        await asyncio.to_thread(requirement.meet)
