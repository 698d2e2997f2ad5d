"""`bss apply` for one recording: write its sources, or its channels without some of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss_cli.engine.problem import Progress
from bss_cli.engine.separator import Separator
from bss_cli.errors import BssError, UsageError
from bss_cli.files import folder as folders
from bss_cli.files.read import read_recording
from bss_cli.files.recording import Recording
from bss_cli.files.separator import load_separator
from bss_cli.files.write import write_cleaned, write_sources
from bss_cli.report.record import Report, run_record
from bss_cli.workflows.jobs import Job
from bss_cli.workflows.options import ApplyOptions, Reading
from bss_cli.workflows.streams import same_rate, tracked


@dataclass(frozen=True)
class Application:
    """The `batch.Task` of `bss apply`."""

    options: ApplyOptions
    separator: Separator
    also_reads: Sequence[Path]  # the separator's file
    settings: Mapping[str, Any]
    command: str = "apply"

    @classmethod
    def prepare(cls, path: Path, options: ApplyOptions) -> "Application":
        try:
            separator = load_separator(path)
        except BssError as error:
            raise BssError(f"{path}: {error}") from error
        if (last := max(options.remove, default=0)) > separator.source_count:
            raise UsageError(f"--remove {last}: {path} has only sources 1 to {separator.source_count}")
        settings = options.model_dump(mode="json", include={"remove", *Reading.model_fields})
        return cls(options, separator, [path], settings | {"separator_sha256": folders.checksum(path)})

    def is_done(self, folder: Path, report: Report) -> bool:
        return report.get("settings") == self.settings

    def run(self, job: Job, sha256: str, progress: Progress) -> tuple[Report, Mapping[str, float]]:
        separator, removed = self.separator, [number - 1 for number in self.options.remove]
        recording = self._read(job)
        report = run_record(self.command, job.paths, sha256, recording, self.settings)
        report["model"] = separator.model.value
        with folders.staged(job.folder) as draft:
            if removed:
                blocks = separator.remove_blocks(recording.signals, removed)
                write_cleaned(draft, recording, tracked(blocks, recording, progress))
            else:
                write_sources(
                    draft, recording, tracked(separator.apply_blocks(recording.signals), recording, progress)
                )
            folders.write_report(draft, report)
        return report, {"fit": 0.0}

    def _read(self, job: Job) -> Recording:
        options, separator = self.options, self.separator
        recording = read_recording(job.paths, options.channels or separator.channels, options.rate)
        if not same_rate(separator.rate, recording.rate):
            raise BssError(
                f"it is sampled at {recording.rate:g} Hz, but the separator was fitted at {separator.rate:g} Hz. "
                "Resample it, or fit a separator to it with bss separate"
            )
        return recording
