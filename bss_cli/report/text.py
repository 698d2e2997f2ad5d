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
    """A header, then each source's blind figures: three columns of words, then numbers."""
    rows = [["Source", "Verdict", "As heard at", "Share", "Estimated SIR, dB"]]
    for number, source in enumerate(report["sources"], 1):
        figures = [f"{source['share']:.1%}", "≈ " + decibels(source["estimated_sir_db"])]
        rows.append([str(number), source["verdict"], source["heard_at"], *figures])
    return rows


def score_rows(report: Mapping[str, Any]) -> list[list[str]]:
    """A header, then each source's scores and their gains: two columns of words, then numbers."""
    rows = [["Source", "Against", *(f"{label}, dB" for label in SCORES.values())]]
    for number, source in enumerate(report["sources"], 1):
        rows.append([str(number), f"reference {source['reference']}", *(decibels(source[f]) for f in SCORES)])
        # A mixture has no artefacts, so a gain in SAR says nothing.
        gains = [source[field.replace("_db", "_gain_db")] for field in SCORES if field != "sar_db"]
        rows.append(["", "gain over mix", *("n/a" if gain is None else f"{gain:+.1f}" for gain in gains), ""])
    return rows


def score_notes(report: Mapping[str, Any]) -> list[str]:
    """Why any score is missing."""
    reasons = dict.fromkeys(reason for source in report["sources"] for reason in source["reasons"].values())
    return [f"n/a: {reason}." for reason in reasons]
