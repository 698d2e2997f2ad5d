import os
import sys

import numpy as np
import pytest
import soundfile

from bss_cli.errors import BssError
from bss_cli.files import audio
from bss_cli.files.audio import read_audio

SIGNALS = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 40000))
KINDS = [
    ("WAV", "PCM_U8"),
    ("WAV", "FLOAT"),
    ("WAV", "IMA_ADPCM"),
    ("WAVEX", "PCM_24"),
    ("RF64", "PCM_16"),
    ("W64", "DOUBLE"),
    ("AIFF", "PCM_16"),
    ("AU", "ULAW"),
    ("CAF", "PCM_16"),
    ("FLAC", "PCM_16"),
    ("OGG", "VORBIS"),
    ("OGG", "OPUS"),
    ("MP3", "MPEG_LAYER_III"),
]


def written(folder, container="WAV", subtype="PCM_16"):
    path = folder / "sound"
    soundfile.write(path, SIGNALS.T, 16000, subtype, format=container)
    return path


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_any_span_equals_a_whole_read(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(audio, "BLOCK_VALUES", 5000)
    path = written(tmp_path, *kind)
    whole, contents = soundfile.read(path)[0].T, read_audio(path)
    assert (contents.signals.shape, contents.rate) == (whole.shape, 16000)
    for start, stop in [(0, 9000), (8000, 30001), (39000, 99999), (17, 18), (5, 5)]:
        np.testing.assert_allclose(contents.signals[:, start:stop], whole[:, start:stop], atol=1e-7)


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that may be any bytes")
@pytest.mark.parametrize("kind", [("WAV", "PCM_16"), ("OGG", "VORBIS")], ids="-".join)
def test_a_name_need_not_be_utf_8(tmp_path, kind):
    path = written(tmp_path, *kind)
    whole = soundfile.read(path)[0].T
    found = read_audio(path.rename(tmp_path / os.fsdecode(b"caf\xe9")))
    np.testing.assert_allclose(found.signals[:, :], whole, atol=1e-7)


@pytest.mark.parametrize("kept", [0.6, 0.98])
@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_a_truncated_file_is_refused(tmp_path, kind, kept):
    path = written(tmp_path, *kind)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(BssError, match="truncated"):
        read_audio(path)


def test_a_wav_from_a_pipe_is_not_truncated(tmp_path):
    path = written(tmp_path)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    path.write_bytes(content)
    assert read_audio(path).signals.shape == SIGNALS.shape


def test_a_flac_from_a_pipe_is_read_to_its_end(tmp_path):
    path = written(tmp_path, "FLAC")
    content = bytearray(path.read_bytes())
    content[22:26] = bytes(4)  # the sample count in STREAMINFO
    path.write_bytes(content)
    np.testing.assert_allclose(read_audio(path).signals[:, :], SIGNALS, atol=1e-4)


def test_text_is_not_audio(tmp_path):
    (tmp_path / "a.wav").write_text("not audio")
    with pytest.raises(BssError, match="not audio"):
        read_audio(tmp_path / "a.wav")
