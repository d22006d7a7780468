"""HDR, which recent phones record by default, brought to ordinary colour by the curves of BT.2100.

FFmpeg's own tone mapping takes seconds to set up.
"""

import math
from functools import cache

from PIL.ImageFilter import Color3DLUT

PQ, HLG = 16, 18
"""Transfer characteristics, as H.273 numbers them."""

_WHITE_NITS = 203
_KNEE = 0.6
_BT2020_TO_BT709 = ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187))


@cache
def tone_map(transfer: int) -> Color3DLUT:
    """A filter from BT.2020 RGB with this transfer to BT.709 RGB."""

    def convert(*signal: float) -> tuple[float, ...]:
        nits = [_pq_nits(value) for value in signal] if transfer == PQ else _hlg_nits(signal)
        light = [math.fsum(map(math.prod, zip(row, nits, strict=True))) for row in _BT2020_TO_BT709]
        return tuple(_rolled_off(max(0, value) / _WHITE_NITS) ** (1 / 2.4) for value in light)

    return Color3DLUT.generate(25, convert)


def _pq_nits(signal: float) -> float:
    power = math.pow(signal, 1 / 78.84375)
    return 10_000 * math.pow(max(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power), 1 / 0.1593017578125)


def _hlg_nits(signal: tuple[float, ...]) -> list[float]:
    scene = [
        value**2 / 3 if value <= 0.5 else (math.exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12
        for value in signal
    ]
    luminance = 0.2627 * scene[0] + 0.678 * scene[1] + 0.0593 * scene[2]
    return [1000 * math.pow(luminance, 0.2) * value for value in scene]


def _rolled_off(light: float) -> float:
    """Unchanged below the knee. Above it, highlights approach 1 and keep some detail."""
    excess = max(0, light - _KNEE)
    return min(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
