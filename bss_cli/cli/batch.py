"""Run a batch and tell the user how it went, by JSON lines or a summary, and by the exit status."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import typer

from bss_cli.choices import Verdict
from bss_cli.cli.console import INPUT_FAILED, NOT_SEPARATED, print_error, progress_bar
from bss_cli.cli.summary import print_summary
from bss_cli.report.text import printable
from bss_cli.workflows.batch import Failure, Outcome, Success, Task, run_batch
from bss_cli.workflows.jobs import Job, plan_jobs


def run_and_print(task: Task, inputs: Sequence[Path], *, join: bool, strict: bool = False) -> None:
    options = task.options
    jobs = plan_jobs(inputs, options.out, join=join)
    outcomes: list[Outcome] = []
    with progress_bar(quiet=options.quiet) as bar:

        def progress(stage: str, done: float) -> None:
            if len(jobs) == 1:
                bar(stage, done)
            else:
                bar(f"{len(outcomes)} of {len(jobs)} inputs", len(outcomes) / len(jobs))

        progress("reading", 0)
        with closing(run_batch(task, jobs, progress)) as batch:
            for job, outcome in zip(jobs, batch, strict=True):
                outcomes.append(outcome)
                progress("finishing", 1)
                if isinstance(outcome, Failure):
                    print_error(_complaint(job, outcome))
                if options.json_lines:
                    print(json.dumps(_json_line(job, outcome), allow_nan=False), flush=True)
    if not (options.json_lines or options.quiet):
        print_summary(jobs, outcomes)
    reports = [outcome.report for outcome in outcomes if isinstance(outcome, Success)]
    if len(reports) < len(jobs):
        raise typer.Exit(INPUT_FAILED)
    if strict and any(report["verdict"] != Verdict.SEPARATED for report in reports):
        raise typer.Exit(NOT_SEPARATED)


def _complaint(job: Job, failure: Failure) -> str:
    path = str(job.paths[0])
    return printable(failure.message if failure.message.startswith(path) else f"{path}: {failure.message}")


def _json_line(job: Job, outcome: Outcome) -> dict[str, Any]:
    line: dict[str, Any] = {"input": str(job.paths[0])}
    if isinstance(outcome, Failure):
        return line | {"status": "error", "error": outcome.message}
    return line | {
        "status": "ok",
        "output": str(job.folder),
        "verdict": outcome.report.get("verdict"),
        "seconds": {stage: round(seconds, 6) for stage, seconds in outcome.seconds.items()},
        "skipped": outcome.skipped,
    }
