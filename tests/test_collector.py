import gc

import pytest

from widemargin import collector


def test_only_the_outermost_pause_resumes():
    with collector.paused():
        with collector.paused():
            assert not gc.isenabled()
        assert not gc.isenabled()
    assert gc.isenabled()


def test_an_error_ends_the_pause():
    with pytest.raises(KeyError), collector.paused():
        raise KeyError
    assert gc.isenabled()
