"""The Dask cluster, started only when a stage has work for it."""

import logging
import os
import shutil
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

import cloudpickle
from dask.system import CPU_COUNT

from periopipe import __version__
from periopipe.errors import PeriopipeError, UserError
from periopipe.pipeline.envelope import open_and_run
from periopipe.pipeline.sidecar import Sidecar
from periopipe.pipeline.slurm import SlurmSettings, submit
from periopipe.pipeline.vetting import Requirement, check_store, check_version, vet
from periopipe.store.files import remove, write_bytes
from periopipe.store.store import Store

if TYPE_CHECKING:
    from distributed import Client, Future

_WAIT_FOR_WORKERS_SECONDS = 300
_WAIT_FOR_SCHEDULER_SECONDS = 120
_LOOK_EVERY_SECONDS = 2
_DRIVER_THREADS = min(CPU_COUNT, 8)
_KILLED = object()
_WORKER_ENVIRONMENT = {
    # One thread a worker: the parallelism is across tasks.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"),
    # Let glibc keep a few blocks' memory for the next ones; faulting it in costs as much as reading them.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "DO_NOT_TRACK": "1",
}


class Cluster:
    def __init__(
        self, store: Store, *, workers: int | None, scheduler: str | None, slurm: SlurmSettings | None = None
    ) -> None:
        self._store = store
        self._scheduler, self._slurm = scheduler, slurm
        self.local_workers = 0 if scheduler or slurm else workers or CPU_COUNT
        # Whoever names workers or a cluster gets all the work done there.
        self.is_default = not (workers or scheduler or slurm)
        self._in_driver: set[Callable[[Any], Any]] = set()
        self._sidecar: Sidecar | None = None
        self._queue: Any = None
        self._client: Client | None = None
        self._started = ExitStack()
        self._requirements: list[Requirement] = []
        self._threads, self._looked = 0, 0.0
        self.tasks_run = 0

    def start(self) -> None:
        """Begin to start the local cluster, or submit the jobs, without waiting for any worker."""
        if self.local_workers and not self._sidecar:
            scratch = tempfile.mkdtemp(prefix="periopipe-")
            self._started.callback(shutil.rmtree, scratch, ignore_errors=True)
            module = "periopipe.pipeline.local_cluster"
            self._sidecar = Sidecar(module, str(self.local_workers), scratch, environment=_WORKER_ENVIRONMENT)
            self._started.callback(self._sidecar.close)
        elif self._slurm and self._queue is None:
            self._queue = self._started.enter_context(submit(self._slurm, _WORKER_ENVIRONMENT))

    def keep_in_driver(self, *tasks: Callable[[Any], Any]) -> None:
        """Run these tasks in this process's threads. None may decode an image, which can kill a process."""
        self._in_driver.update(tasks)

    def require(self, check: Callable[[], None]) -> None:
        """Have every worker make a check, which raises UserError, before its next task."""
        if self.local_workers:
            check()
            return
        self._requirements.append(Requirement(check))
        if self._client:
            vet(self._client, self._requirements)

    def address(self) -> str:
        """The scheduler's, once it answers. Several runs can then share this cluster."""
        return str(self._connected().scheduler.address)

    def slots(self) -> int:
        """How many tasks run at once."""
        if not self.local_workers:
            self._look()
        return self.local_workers or self._threads

    def map[Job, Outcome](
        self,
        task: Callable[[Job], Outcome],
        jobs: Iterable[Job],
        on_crash: Callable[[Job], Iterable[Job]] | None = None,
    ) -> Iterator[tuple[Job, Outcome]]:
        """Yield each job with its outcome as it finishes. Only a few jobs and outcomes exist at a time.

        `on_crash` is given a job that keeps killing its worker, and returns the jobs to run in its place.
        """
        if task in self._in_driver:
            yield from self._run_in_driver(task, jobs)
            return
        suspects: deque[Job] = deque()
        yield from self._run(task, iter(jobs), suspects.append)
        # Dask blames every task that a dead worker held, so a job is guilty only if it kills when alone.
        guilty: list[Job] = []
        while suspects:
            yield from self._run(task, iter([suspects.popleft()]), guilty.append)
            if guilty and on_crash:
                suspects.extend(on_crash(guilty.pop()))
            elif guilty:
                raise PeriopipeError(
                    f"Workers keep dying in {task.__name__}, most likely for lack of memory. "
                    "Use fewer --workers or a smaller block_size. Finished work is kept."
                )

    def close(self) -> None:
        self._started.close()

    def _run_in_driver[Job, Outcome](
        self, task: Callable[[Job], Outcome], jobs: Iterable[Job]
    ) -> Iterator[tuple[Job, Outcome]]:
        with ThreadPoolExecutor(_DRIVER_THREADS) as pool:
            for finished in pool.map(lambda job: (job, task(job)), jobs, buffersize=2 * _DRIVER_THREADS):
                self.tasks_run += 1
                yield finished

    def _run[Job, Outcome](
        self, task: Callable[[Job], Outcome], waiting: Iterator[Job], crashed: Callable[[Job], None]
    ) -> Iterator[tuple[Job, Outcome]]:
        running: dict[Future, Job] = {}
        finished: SimpleQueue[Future] = SimpleQueue()
        try:
            while True:
                while not running or len(running) < 2 * self.slots():
                    if (job := next(waiting, None)) is None:
                        break
                    future = self._submit(task, job)
                    running[future] = job
                    future.add_done_callback(finished.put)
                if not running:
                    return
                try:
                    future = finished.get(timeout=_LOOK_EVERY_SECONDS)
                except Empty:
                    self._look()
                    continue
                job = running.pop(future)
                self.tasks_run += 1
                outcome = self._outcome(future)
                future.release()
                if outcome is _KILLED:
                    crashed(job)
                else:
                    yield job, outcome
        finally:
            for future in running:
                future.release()

    def _submit[Job, Outcome](self, task: Callable[[Job], Outcome], job: Job) -> Future:
        client, key = self._connected(), f"{task.__name__}-{os.urandom(8).hex()}"
        if client.status != "running":
            raise self._lost()
        sealed = cloudpickle.dumps((task, job, self._requirements))
        return client.submit(partial(open_and_run, sealed), key=key, pure=False)

    def _outcome(self, future: Future) -> Any:
        from distributed import KilledWorker

        while True:
            try:
                return future.result(timeout=_LOOK_EVERY_SECONDS * 15)
            except KilledWorker:
                return _KILLED
            except Exception as error:
                if future.status == "error":
                    raise
                if not isinstance(error, TimeoutError):
                    raise self._lost() from None
            self._look()  # the worker left with the outcome, and the task waits for another

    def _look(self) -> None:
        """Count the workers' threads. Wait if there is none, and raise if the scheduler is gone."""
        client, start = self._connected(), time.monotonic()
        if start - self._looked < _LOOK_EVERY_SECONDS:
            return
        patience = self._slurm.wait_minutes * 60 if self._slurm else _WAIT_FOR_WORKERS_SECONDS
        while not (threads := self._count_threads(client)):
            if time.monotonic() - start > patience:
                raise UserError(
                    f"The cluster has had no worker for {patience:,.0f} seconds. Finished work is kept."
                )
            time.sleep(0.05 if self._sidecar else 0.5)
        self._threads, self._looked = threads, time.monotonic()

    def _count_threads(self, client: Client) -> int:
        from distributed.comm import CommClosedError

        if client.status != "running":
            raise self._lost()
        try:
            threads = client.sync(client.scheduler.ncores, callback_timeout=_WAIT_FOR_SCHEDULER_SECONDS)
        except CommClosedError:
            return 0  # one connection can break while the scheduler lives, so the next look decides
        except OSError, RuntimeError, AttributeError, CancelledError:
            raise self._lost() from None
        return sum(threads.values())

    def _lost(self) -> PeriopipeError:
        where = f"at {self._scheduler}" if self._scheduler else "of this run"
        return PeriopipeError(
            f"The Dask scheduler {where} was lost. Run the same command again: finished work is kept."
        )

    def _connected(self) -> Client:
        if self._client is None:
            self.start()
            self._client = client = self._connect()
            self._started.callback(_disconnect, client)
            self._look()
            if not self.local_workers:
                probe = self._store.place("runs") + f"/{uuid.uuid4().hex}.partial"
                write_bytes(probe, b"")
                self._started.callback(remove, probe)
                basics = partial(check_version, __version__), partial(check_store, self._store.url, probe)
                self._requirements[:0] = map(Requirement, basics)
                vet(client, self._requirements)
        return self._client

    def _connect(self) -> Client:
        from distributed import Client, Security
        from distributed.utils import silence_logging_cmgr

        # A client that has lost its scheduler logs pages of tracebacks. The user gets one message instead.
        self._started.enter_context(silence_logging_cmgr(logging.CRITICAL))
        if self._queue is not None:
            return Client(self._queue, set_as_default=False)
        address = self._sidecar.address() if self._sidecar else str(self._scheduler)
        if address.startswith("tls://") and not Security().get_tls_config_for_role("client")["cert"]:
            raise UserError(
                f"{address} needs a certificate. Name the files in DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
                "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY."
            )
        try:
            return Client(address, set_as_default=False, timeout=60 if self._sidecar else 10)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {address}: {error.__cause__ or error}") from None


def _disconnect(client: Client) -> None:
    with suppress(OSError):  # the scheduler may be gone
        client.close(timeout=2)


def batches[Job](items: list[Job], slots: int, most: int, fewest: int = 8) -> list[list[Job]]:
    """Batches of at most `most`, and small enough to keep every worker busy to the end."""
    size = max(1, min(most, max(fewest, len(items) // (4 * slots))))
    return [items[start : start + size] for start in range(0, len(items), size)]
