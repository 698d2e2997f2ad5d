import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bss_cli.report.lanes import outline
from bss_cli.report.preview import COLUMNS, Preview


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sets(st.integers(1, 3 * COLUMNS - 1), max_size=5))
def test_a_preview_does_not_depend_on_the_blocks(cuts):
    signals = np.random.default_rng(0).standard_normal((3, 3 * COLUMNS))
    preview = Preview(2, signals.shape[1], (100, 700))
    passed = list(preview.watch(np.split(signals, sorted(cuts), axis=1)))
    np.testing.assert_array_equal(np.hstack(passed), signals)
    np.testing.assert_array_equal(preview.low, signals[:2].reshape(2, COLUMNS, 3).min(axis=2))
    np.testing.assert_array_equal(preview.high, signals[:2].reshape(2, COLUMNS, 3).max(axis=2))
    np.testing.assert_array_equal(preview.excerpt, signals[:2, 100:700])


def test_an_outline_goes_out_along_the_top_and_back_along_the_bottom():
    steps = re.findall(r"-?[\d.]+", outline(np.array([0, 1.0]), np.array([2, 4.0])))
    points = np.cumsum(np.array(steps, float).reshape(-1, 2), axis=0)
    assert points.tolist() == [[0, 50], [200, 0], [200, 75], [0, 100]]


def test_an_outline_breaks_at_gaps():
    values = np.array([0, 1, np.nan, 1, 0])
    assert outline(values, values) == "M0 100l80-100M240 0l80 100"
