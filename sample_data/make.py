"""Remake the files of this folder.

pip install piper-tts pyroomacoustics soundfile huggingface_hub
python sample_data/make.py
"""

from pathlib import Path

import numpy as np
import pyroomacoustics
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import lfilter, resample_poly

FOLDER = Path(__file__).parent
RATE = 16000
TALK_SECONDS = 14
ROOM_SECONDS = 10
SENSOR_RATE = 200
SENSOR_SECONDS = 30

SCRIPTS = {
    "en_US-ljspeech-medium": (
        "The ferry leaves at half past six, so we should pack the sandwiches tonight and set two alarms. "
        "If the fog has lifted by then, you can see the lighthouse from the upper deck, "
        "and sometimes a few seals asleep on the rocks just beyond the harbour wall."
    ),
    "en_US-john-medium": (
        "My neighbour repairs old bicycles in a shed that smells of rubber and strong coffee. "
        "Last Thursday he showed me a green tandem with wooden rims, which he found behind a bakery, "
        "and he swears that it will be ready for the road before the first week of June."
    ),
    "en_GB-cori-high": (
        "Chop the onions finely and let them soften in butter while the oven warms up. "
        "Then add the mushrooms, a pinch of salt and plenty of fresh thyme, "
        "and keep stirring until the whole kitchen smells like a forest after a night of heavy autumn rain."
    ),
}

# How strongly each electrode picks up blinks, alpha rhythm, theta rhythm, heartbeat and mains hum, in µV.
ELECTRODES = {
    "Fp1": (40, 3, 6, 2, 5),
    "Fp2": (36, 2, 5, -3, 8),
    "Cz": (10, 8, 12, 1, 3),
    "T7": (6, 6, 3, 8, 6),
    "Oz": (2, 20, 2, -2, 4),
}
OFFSETS = (120, -85, 40, 210, -30)


def speak(name: str, text: str) -> np.ndarray:
    """The text in one Piper voice, with its random variation turned off."""
    locale, speaker, quality = name.split("-")
    stem = f"en/{locale}/{speaker}/{quality}/{name}.onnx"
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", stem + end) for end in ("", ".json")))
    chunks = voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
    speech = resample_poly(speech, RATE, voice.config.sample_rate)
    print(f"{name}: {len(speech) / RATE:.1f} s")
    speech = speech[: TALK_SECONDS * RATE]
    return 0.06 * speech / speech.std()


def room_images(talkers: np.ndarray) -> np.ndarray:
    """Each talker at each microphone, as (talkers, microphones, samples)."""
    size = [5.5, 4.5, 2.7]
    absorption, order = pyroomacoustics.inverse_sabine(0.3, size)
    room = pyroomacoustics.ShoeBox(
        size, fs=RATE, materials=pyroomacoustics.Material(absorption), max_order=order
    )
    room.add_microphone_array(np.array([[2.66, 1.9, 1.2], [2.74, 1.9, 1.2]]).T)
    for place, talker in zip([[1.9, 2.7, 1.4], [3.6, 2.6, 1.5]], talkers, strict=True):
        room.add_source(place, signal=talker)
    images = room.simulate(return_premix=True)[:, :, : ROOM_SECONDS * RATE]
    print(f"RT60: {room.measure_rt60(decay_db=30).mean():.2f} s")
    return 0.8 * images / abs(images.sum(axis=0)).max()


def body_sources(rng: np.random.Generator, time: np.ndarray) -> dict[str, np.ndarray]:
    def pulses(moments: np.ndarray, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((time[:, None] - moments) / width) ** 2).sum(axis=1)

    def rhythm(hertz: float, radius: float) -> np.ndarray:
        poles = [1, -2 * radius * np.cos(2 * np.pi * hertz / SENSOR_RATE), radius**2]
        return lfilter([1], poles, rng.standard_normal(len(time)))

    beats = np.cumsum(rng.normal(0.85, 0.03, 2 * SENSOR_SECONDS))
    sources = {
        "blinks": pulses(np.cumsum(rng.uniform(1.2, 4, SENSOR_SECONDS)), 0.07),
        "alpha": rhythm(10, 0.985),
        "theta": rhythm(5.5, 0.96),
        "heartbeat": pulses(beats, 0.012)
        - 0.3 * pulses(beats + 0.03, 0.012)
        + 0.2 * pulses(beats + 0.25, 0.04),
        "hum": np.sin(2 * np.pi * 50.02 * time),
    }
    return {name: (source - source.mean()) / source.std() for name, source in sources.items()}


def write_sensors() -> None:
    rng = np.random.default_rng(0)
    time = np.arange(SENSOR_SECONDS * SENSOR_RATE) / SENSOR_RATE
    sources = body_sources(rng, time)
    signals = np.array(list(sources.values())).T
    readings = signals @ np.array(list(ELECTRODES.values())).T + OFFSETS
    readings += rng.normal(0, 0.05, readings.shape)
    sample = np.arange(len(time))
    marker = sample % (6 * SENSOR_RATE) == SENSOR_RATE
    preamble = "# Synthetic EEG, in microvolts\n"
    header = preamble + ",".join(["Time (s)", "Sample", *ELECTRODES, "Marker"])
    table = np.column_stack([time, sample % 256, readings, marker])
    formats = ["%.3f", "%d", *["%.2f"] * len(ELECTRODES), "%d"]
    np.savetxt(FOLDER / "sensors.csv", table, formats, ",", header=header, comments="")
    header = ",".join(["Time (s)", *sources])
    table = np.column_stack([time, signals])
    np.savetxt(FOLDER / "sensors_references.csv", table, "%.4f", ",", header=header, comments="")


def write_speech() -> None:
    voices = [speak(name, text) for name, text in SCRIPTS.items()]
    talkers = np.array([voice[: min(map(len, voices))] for voice in voices])
    soundfile.write(FOLDER / "talkers.flac", talkers.T, RATE, "PCM_16")
    images = room_images(talkers[:2])
    soundfile.write(FOLDER / "mix.wav", images.sum(axis=0).T, RATE, "PCM_16")
    soundfile.write(FOLDER / "references.wav", images[:, 0].T, RATE, "PCM_16")


if __name__ == "__main__":
    write_sensors()
    write_speech()
