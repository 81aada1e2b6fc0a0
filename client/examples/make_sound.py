#!/usr/bin/env python3
"""usage: make_sound.py SOUND.wav

Writes six seconds for spectrogram.py: plucked notes, a voice with vibrato, and a siren."""
import sys
import wave

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
TIME = np.arange(6 * RATE) / RATE


def tone(hertz: NDArray[np.float64], harmonics: int) -> NDArray[np.float64]:
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    return np.asarray(sum(np.sin(k * phase) / k**1.5 for k in range(1, harmonics + 1)))


def fade(start: float, end: float, edge: float) -> NDArray[np.float64]:
    ramp = np.clip(np.minimum(TIME - start, end - TIME) / edge, 0, 1)
    return np.asarray(np.sin(np.pi / 2 * ramp)**2)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sound = np.zeros_like(TIME)
    for start, hertz in (0.1, 440), (0.55, 554), (1.0, 659), (1.45, 880):
        decay = np.exp(-9 * np.maximum(TIME - start, 0))
        sound += tone(np.full_like(TIME, hertz), 8) * decay * fade(start, start + 1.2, 0.012)
    voice = 620 + 130 * np.tanh(2 * (TIME - 3)) + 22 * np.sin(2 * np.pi * 5 * TIME)
    sound += 0.5 * tone(voice, 9) * fade(2.0, 4.2, 0.5)
    for turn in 0, 1, 2:
        siren = 4000 + 3300 * np.sin(2 * np.pi * (0.6 * TIME + turn / 3)) * (TIME - 4) / 2
        sound += 0.25 * tone(siren, 1) * fade(4.0, 6.0, 0.3)

    with wave.open(sys.argv[1], "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((sound / np.abs(sound).max() * 32_000).astype("<i2").tobytes())


if __name__ == "__main__":
    main()
