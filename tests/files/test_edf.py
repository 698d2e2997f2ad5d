import edfio
import numpy as np
import pytest

from bss_cli.errors import BssError
from bss_cli.files import read
from bss_cli.files.read import read_recording

SIGNALS = np.random.default_rng(0).normal(0, 20, (2, 1000))
BREATH = np.sin(np.arange(100.0))


@pytest.fixture(params=["edf", "bdf"])
def path(request, tmp_path):
    file, signal = (edfio.Edf, edfio.EdfSignal) if request.param == "edf" else (edfio.Bdf, edfio.BdfSignal)
    signals = [
        signal(BREATH, 10, label="Breath"),
        signal(SIGNALS[0], 100, label="Fp1"),
        signal(SIGNALS[1], 100, label="Fp2"),
        signal(np.arange(1000.0) // 300, 100, label="Status"),
    ]
    path = tmp_path / f"night.{request.param}"
    file(signals, annotations=[edfio.EdfAnnotation(1, None, "lights off")]).write(path)
    return path


def test_only_signals_at_the_commonest_rate_are_used(path, monkeypatch):
    monkeypatch.setattr(read, "HELD_VALUES", 0)
    recording = read_recording([path])
    assert (recording.channels, recording.rate, recording.is_audio) == (("Fp1", "Fp2"), 100, False)
    assert recording.set_aside == [("Breath", "sampled at 10 Hz, not 100 Hz"), ("Status", "status or marker")]
    np.testing.assert_allclose(recording.signals[:, 29:857], SIGNALS[:, 29:857], atol=0.01)


def test_channels_choose_the_rate(path):
    recording = read_recording([path], ["Breath"])
    assert recording.rate == 10
    np.testing.assert_allclose(recording.signals, [BREATH], atol=1e-4)
    with pytest.raises(BssError, match="one rate"):
        read_recording([path], ["Fp1", "Breath"])


@pytest.mark.parametrize(("size", "cause"), [(-100, "truncated"), (700, "damaged"), (20, "damaged")])
def test_a_cut_file_is_refused(path, size, cause):
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(BssError, match=cause):
        read_recording([path])


def test_a_recorder_may_leave_the_record_count_open(path):
    content = bytearray(path.read_bytes())
    content[236:244] = b"-1      "
    path.write_bytes(content)
    assert read_recording([path]).signals.shape == SIGNALS.shape
