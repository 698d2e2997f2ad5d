"""Wording that the terminal summary and the page share."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

SCORES = {"snr_db": "SNR", "si_sdr_db": "SI-SDR", "sdr_db": "SDR", "sir_db": "SIR", "sar_db": "SAR"}
MEANINGS = {
    "separated": "The outputs look independent of each other, so each should hold one source.",
    "partial": "Some sources came apart, but not all of them, or not cleanly.",
    "failed": "The outputs are still mixtures. Do not take them for the sources.",
}
NAMES_SHOWN = 32  # of a list of channels; report.json holds them all
REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: object) -> str:
    """The text, with escapes in place of what could steer a terminal or cannot be encoded."""

    def steers(char: str) -> bool:
        return (
            unicodedata.category(char) in ("Cc", "Cs", "Cn") or unicodedata.bidirectional(char) in REORDERING
        )

    plain = str(text)
    if plain.isprintable():
        return plain
    return "".join(ascii(char)[1:-1] if steers(char) else char for char in plain)


def decibels(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def by_reason(columns: Sequence[Mapping[str, str]]) -> list[str]:
    """A report's list of columns and why each was left out, as one line for each reason."""
    groups: dict[str, list[str]] = {}
    for column in columns:
        groups.setdefault(column["reason"], []).append(column["name"])
    return [f"{listed(names)} ({reason})" for reason, names in groups.items()]


def extent(recording: Mapping[str, Any]) -> str:
    """The size of a report's `input`, such as `2 channels, 160,000 samples at 16000 Hz (10 s)`."""
    samples, rate = recording["samples"], recording["rate"]
    timing = f" at {rate:.8g} Hz ({samples / rate:.4g} s)" if rate else ", rate unknown"
    return f"{len(recording['channels'])} channels, {samples:,} samples{timing}"


def approach(report: Mapping[str, Any]) -> str:
    """The model and how its fit went, such as `convolutive, 2048 taps; 40 iterations, converged`."""
    taps = f", {report['taps']} taps" if report["taps"] > 1 else ""
    convergence = report["convergence"]
    return f"{report['model']}{taps}; {convergence['iterations']} iterations, {convergence['stop_reason']}"


def source_rows(report: Mapping[str, Any]) -> list[list[str]]:
    """A header, then a row for each source: three columns of words, then figures."""
    scores = SCORES if "reference" in report["sources"][0] else {}
    header = ["Source", "Verdict", "As heard at", "Share", "Estimated SIR, dB"]
    rows = [header + (["Reference"] if scores else []) + [f"{label}, dB" for label in scores.values()]]
    for number, source in enumerate(report["sources"], 1):
        row = [str(number), source["verdict"], source["heard_at"], f"{source['share']:.1%}"]
        row.append("≈ " + decibels(source["estimated_sir_db"]))
        if scores:
            row += [str(source["reference"]), *(_with_gain(source, field) for field in scores)]
        rows.append(row)
    return rows


def score_notes(report: Mapping[str, Any]) -> list[str]:
    """What the brackets in `source_rows` mean, and why any score is missing."""
    if "reference" not in report["sources"][0]:
        return []
    reasons = dict.fromkeys(reason for source in report["sources"] for reason in source["reasons"].values())
    return ["Brackets hold the gain over the first channel.", *(f"n/a: {reason}." for reason in reasons)]


def _with_gain(source: Mapping[str, Any], field: str) -> str:
    """A mixture has no artefacts, so a gain in SAR over it says nothing."""
    gain = None if field == "sar_db" else source[field.removesuffix("_db") + "_gain_db"]
    return decibels(source[field]) + ("" if gain is None else f" ({gain:+.1f})")
