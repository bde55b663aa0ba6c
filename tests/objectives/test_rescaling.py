"""The scales at which a swap search is repeated."""

import numpy as np
import pytest

from fairk._objectives import settings
from fairk._objectives.rescaling import _scales


def test_very_many_small_terms_are_one_scale():
    """Each is too small to see beside their sum, so leaving out the large ones changes nothing."""
    count = int(4 * settings.SWAMPING / settings.CLIP_HEADROOM)
    clips = list(_scales(lambda: np.append(np.zeros(count), 200)))
    assert clips == pytest.approx(np.log2([2.0**200, count]) + np.log2(settings.CLIP_HEADROOM))
