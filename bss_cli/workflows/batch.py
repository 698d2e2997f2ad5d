"""Run one command over many recordings: each succeeds or fails alone, and all report in input order."""

import threading
import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from threadpoolctl import threadpool_limits

from bss_cli.engine.problem import Progress, no_progress
from bss_cli.errors import BssError
from bss_cli.files import folder as folders
from bss_cli.report.record import Report
from bss_cli.workflows.jobs import Job
from bss_cli.workflows.options import BatchOptions

# BLAS limits and matplotlib's settings belong to the process, and a Dask worker may have many threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Work:
    """One recording, as a task gets it."""

    paths: Sequence[Path]
    sha256: str
    output: AbstractContextManager[Path]  # entered once there is something to write
    progress: Progress


class Task(Protocol):
    """What a command does with one recording. It is sent to the workers, so its paths are absolute."""

    @property
    def command(self) -> str: ...

    @property
    def options(self) -> BatchOptions: ...

    @property
    def also_reads(self) -> Sequence[Path]: ...

    def is_done(self, folder: Path, report: Report) -> bool:
        """Whether this earlier result for the same input is what `run` would write."""

    def run(self, work: Work) -> tuple[Report, float]:
        """Write the result. Returns its report, and the seconds that the fit took."""


@dataclass(frozen=True)
class Success:
    report: Report
    seconds: Mapping[str, float]
    skipped: bool = False


@dataclass(frozen=True)
class Failure:
    message: str


Outcome = Success | Failure


def run_batch(
    task: Task, jobs: Sequence[Job], progress: Progress = no_progress
) -> Generator[Outcome, None, None]:
    """An outcome for each job, in order. Closing the generator stops the work and tidies up."""
    options = task.options
    refusals = _refusals(jobs, task.also_reads)
    if options.scheduler is None and (len(jobs) == 1 or options.jobs == 1):
        yield from (refusals.get(job) or attempt(task, job, progress) for job in jobs)
        return

    from bss_cli.workflows.pool import open_pool

    pending: dict[Job, Future[Outcome]] = {}
    try:
        with open_pool(options.jobs, options.scheduler) as pool:
            for job in jobs:
                if job not in refusals:
                    pending[job] = pool.submit(attempt, task, job.absolute() if options.scheduler else job)
            for job in jobs:
                yield refusals.get(job) or _collect(pending[job])
    finally:
        for job in pending:  # a worker that was stopped or killed could not tidy up
            folders.discard_staging(job.folder)


def attempt(task: Task, job: Job, progress: Progress = no_progress) -> Outcome:
    """Run one job, and turn whatever goes wrong into a message."""
    try:
        with _ONE_AT_A_TIME, threadpool_limits(1):
            return _run(task, job, progress)
    except Exception as error:
        return Failure(describe(error))


def describe(error: Exception) -> str:
    """The cause of an error and its remedy, for the user."""
    match error:
        case BssError():
            return str(error)
        case MemoryError():
            return "out of memory. Try fewer --jobs, or fewer --channels"
        case OSError(strerror=str(cause)):
            place = f" ({error.filename})" if error.filename else ""
            return f"{cause}{place}. Check the paths, their permissions and the free space"
    return f"unexpected {type(error).__name__}: {error}. Please report this fault, with the command"


def _run(task: Task, job: Job, progress: Progress) -> Success:
    start = time.perf_counter()
    sha256 = folders.checksum(*job.paths)
    if task.options.skip_existing:
        earlier = folders.intact_report(job.folder, task.command, sha256)
        if earlier and task.is_done(job.folder, earlier):
            return Success(earlier, {"fit": 0.0, "total": time.perf_counter() - start}, skipped=True)

    def check() -> None:
        if not task.options.force:
            folders.check_replaceable(job.folder, task.command, sha256)

    folders.check_writable(job.folder)
    check()  # and again at the end, since the user or another run may have written there meanwhile
    report, fit_seconds = task.run(Work(job.paths, sha256, folders.staged(job.folder, check), progress))
    return Success(report, {"fit": fit_seconds, "total": time.perf_counter() - start})


def _refusals(jobs: Sequence[Job], also_read: Sequence[Path]) -> dict[Job, Failure]:
    """The jobs whose folder holds something that this batch reads. Not even --force replaces those."""
    needed = folders.Needed([*also_read, *(path for job in jobs for path in job.paths)])
    refusals = {}
    for job in jobs:
        try:
            needed.check_outside(job.folder)
        except (BssError, OSError) as error:
            refusals[job] = Failure(describe(error))
    return refusals


def _collect(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except BssError as error:
        return Failure(str(error))
    except Exception as error:  # `attempt` raises nothing, so this is the cluster's
        return Failure(f"the cluster could not run it ({error!r}). Check the workers' memory and their bss")
