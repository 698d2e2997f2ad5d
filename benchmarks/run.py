"""Measure quality, time and peak memory of bss beside its peers, and print Markdown tables."""

import argparse
import os
import zlib
from collections import defaultdict
from functools import partial
from itertools import chain
from pathlib import Path

# Everything runs on one thread. This has to precede numpy's import.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import fast_bss_eval
import numpy as np
import signals as make
from commands import command_rows
from contestants import ROOM_PEERS, SENSOR_PEERS, measure, ours, versions_of_bss
from scipy.optimize import linear_sum_assignment

PARTS = ("rooms", "sensors", "commands")


def room_cases(voices):
    """Name, model, trials, and a maker of scenes."""

    def talk(count, seconds=10, **room):
        return lambda rng: make.in_room(rng, make.speech(rng, voices, count, seconds), **room)

    return [
        ("2 talkers", "convolutive", 3, talk(2)),
        ("3 talkers", "convolutive", 3, talk(3)),
        ("4 talkers", "convolutive", 3, talk(4)),
        ("2 talkers, 100 s", "convolutive", 1, talk(2, 100)),
        ("hall, RT60 1.2 s", "convolutive", 3, talk(2, rt60=1.2, size=(14, 10, 5))),
        ("microphones 1 m apart", "convolutive", 3, talk(2, spacing=1)),
        ("one talker 15 dB down", "convolutive", 3, talk(2, gains=[1, 0.18])),
        ("2 instruments", "convolutive", 3, lambda rng: make.in_room(rng, make.music(rng, 2, 10))),
        ("overdriven", "cpnl", 3, lambda rng: make.overdriven(talk(2)(rng))),
        ("overdriven, 100 s", "cpnl", 1, lambda rng: make.overdriven(talk(2, 100)(rng))),
        ("5% clipped", "cpnl", 3, lambda rng: make.clipped(talk(2)(rng))),
    ]


def sensor_cases(voices):
    def mixed(count, samples, taps=1, sensor=lambda scene: scene, kind=make.assorted):
        return lambda rng: sensor(make.through_matrix(rng, kind(rng, count, samples), taps))

    return [
        ("2 × 1,000", "instantaneous", 10, mixed(2, 1000)),
        ("8 × 5,000", "instantaneous", 5, mixed(8, 5000)),
        ("32 × 50,000", "instantaneous", 2, mixed(32, 50_000)),
        ("128 × 300,000", "instantaneous", 1, mixed(128, 300_000)),
        ("coloured Gaussian, 4 × 5,000", "instantaneous", 5, mixed(4, 5000, kind=make.resonances)),
        (
            "3 talkers, 10 s",
            "instantaneous",
            3,
            lambda rng: make.through_matrix(rng, make.speech(rng, voices, 3, 10)),
        ),
        ("3 taps, 2 × 5,000", "convolutive", 5, mixed(2, 5000, 3)),
        ("3 taps, 2 × 50,000", "convolutive", 2, mixed(2, 50_000, 3)),
        ("curves, 4 × 5,000", "pnl", 5, mixed(4, 5000, sensor=make.bent)),
        ("curves, 4 × 50,000", "pnl", 2, mixed(4, 50_000, sensor=make.bent)),
        ("3 taps and curves, 2 × 5,000", "cpnl", 5, mixed(2, 5000, 3, make.bent)),
        ("3 taps and curves, 2 × 50,000", "cpnl", 2, mixed(2, 50_000, 3, make.bent)),
    ]


def score(scene, outputs, taps):
    """Mean dB of what the matching source explains of each output through `taps`, against the rest."""
    references, outputs = make.unit(scene.references), make.unit(np.nan_to_num(outputs))
    if taps > 1:
        # Half of a short filter's taps look ahead, since an output may lead its source.
        delayed = np.roll(outputs, taps // 2 if taps < 512 else 0, axis=1)
        return float(fast_bss_eval.sdr(references, delayed, filter_length=taps, clamp_db=80).mean())
    table = -10 * np.log10(1 + 1e-8 - (references @ outputs.T / outputs.shape[1]) ** 2)
    return float(table[linear_sum_assignment(table, maximize=True)].mean())


def comparison_rows(cases, peers, seed, tracked):
    for name, model, trials, maker in cases:
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        scenes = [maker(rng) for _ in range(trials)]
        taps = 512 if peers is ROOM_PEERS else 32 if model in ("convolutive", "cpnl") else 1
        row = [name]
        for versions in (versions_of_bss(model) | peers).values():
            results = []
            for version in versions:
                runs = [measure(version, scene.mixture) for scene in scenes]
                scores = [score(scene, run.outputs, taps) for scene, run in zip(scenes, runs, strict=True)]
                tracked["as above"] += [
                    (run.estimate, true) for run, true in zip(runs, scores, strict=True) if run.estimate
                ]
                results.append(
                    (np.mean(scores), np.mean([r.seconds for r in runs]), max(r.megabytes for r in runs))
                )
            row.append("{:.1f} / {:.3g} / {:.0f}".format(*max(results)))
        # The blind estimate has to be tried on poor results too.
        for scene in scenes if model != "instantaneous" else ():
            run = measure(partial(ours, model="instantaneous"), scene.mixture)
            tracked["too simple a model"].append((run.estimate, score(scene, run.outputs, taps)))
        yield row


def tracking_rows(tracked):
    for name, runs in (tracked | {"both": list(chain(*tracked.values()))}).items():
        estimated, true = np.minimum(runs, 40).T
        errors, correlation = estimated - true, np.corrcoef(estimated, true)[0, 1]
        figures = (f"{true.mean():.1f}", f"{errors.mean():+.1f}", f"{errors.std():.1f}", f"{correlation:.2f}")
        yield [name, str(len(runs)), *figures]


def print_table(headers, rows):
    for row in ([headers, ["---"] * len(headers)], rows):
        for cells in row:
            print("|", " | ".join(cells), "|", flush=True)
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--speech", type=Path, help="a folder with a file for each voice")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    voices = make.load_voices(arguments.speech)
    if not voices:
        parser.error(f"{arguments.speech} holds no WAV, FLAC, OGG or MP3 file")
    for part, cases, peers in (("rooms", room_cases, ROOM_PEERS), ("sensors", sensor_cases, SENSOR_PEERS)):
        if part in arguments.only:
            tracked = defaultdict(list)
            headers = [f"{part}: dB / s / MB", *versions_of_bss(""), *peers]
            print_table(headers, comparison_rows(cases(voices), peers, arguments.seed, tracked))
            headers = ["blind estimate", "runs", "score", "error", "standard deviation", "correlation"]
            print_table(headers, tracking_rows(tracked))
    if "commands" in arguments.only:
        rows = command_rows(np.random.default_rng(arguments.seed), voices)
        print_table(["Command", "Input", "s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
