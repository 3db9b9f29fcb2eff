from widemargin.io.scanning import running
from widemargin.io.scanning.pairs import read_rows


def test_a_loop_is_compiled_once_the_process_has_met_enough_text():
    sizes = running.MOST_INTERPRETED // 2, running.MOST_INTERPRETED // 2, 1, 0
    loops = [running.runnable(read_rows, size) for size in sizes]
    assert [hasattr(loop, "py_func") for loop in loops] == [False, False, True, True]
