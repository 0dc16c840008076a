"""Which channel of a stereo file is used when none is named. The voices are synthetic."""

import numpy as np
import pytest
import scipy
import soundfile

from synthetic.voices import Voice
from twinvox.io.audio import ChannelError, Recording

RATE, SECONDS = 16000, 8
TIME = np.arange(SECONDS * RATE) / RATE
ONE, OTHER = (Voice.draw(seed).speak(SECONDS, seed) for seed in (0, 1))
HISS = np.random.default_rng(0).standard_normal(len(TIME))
ROOM = np.append(1, 0.03 * HISS[:3200] * np.exp(-TIME[:3200] / 0.04))
FIRST, THEN = ONE * (TIME < 4), OTHER * (TIME > 4)


def recording(folder, *channels):
    soundfile.write(folder / "a.wav", np.column_stack(channels), RATE)
    return Recording(folder / "a.wav", RATE)


@pytest.mark.parametrize(
    "worse",
    [
        0.6 * np.roll(ONE, 5) + 0.003 * HISS,
        0.3 * scipy.signal.fftconvolve(np.roll(ONE, 160), ROOM)[: len(ONE)] + 0.003 * HISS,
        -ONE + 0.003 * HISS,
        0 * ONE,
        1e-4 * HISS,
        0.2 * np.sin(2 * np.pi * 50 * TIME) + 0.01 * HISS,
    ],
    ids=["second microphone", "far microphone", "wired backwards", "silent", "hiss", "loud hum"],
)
def test_one_talker_is_taken_from_the_clearer_channel(tmp_path, worse):
    assert recording(tmp_path, ONE, worse).pick_channel(None) == 0
    assert recording(tmp_path, worse, ONE).pick_channel(None) == 1


@pytest.mark.parametrize(
    "channels",
    [
        (FIRST, THEN),
        (FIRST + 0.1 * THEN, THEN + 0.1 * FIRST),
        (FIRST, 0.03 * THEN),
        (ONE * (TIME < 7), OTHER * (TIME > 7)),
        (ONE, OTHER),
    ],
    ids=["in turn", "crosstalk", "one is faint", "one says a word", "both at once"],
)
def test_two_talkers_are_never_mixed_nor_one_of_them_guessed(tmp_path, channels):
    call = recording(tmp_path, *channels)
    with pytest.raises(ChannelError, match=r"different talkers.*--channel"):
        call.pick_channel(None)
    np.testing.assert_allclose(call.read(call.pick_channel(1), slice(None)), channels[1], atol=1e-4)
    with pytest.raises(ChannelError, match="not 3"):
        call.pick_channel(2)
