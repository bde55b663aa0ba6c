import pandas as pd
import pytest

import fairk


def test_a_column_name_does_not_make_a_frame_sparse():
    assert fairk.Instance(pd.DataFrame({"toarray": [1, 2], "todense": [3, 4]})).n_points == 2


def test_a_number_past_the_floats_is_named():
    with pytest.raises(ValueError, match="lower is too large"):
        fairk.Counts(10**400)
