import os

import pytest

from widemargin.io.atomic import check_outputs, replacing


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["out"])


def test_a_link_and_the_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o600,
    )


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_known_under_another_name(tmp_path, link):
    table, other = tmp_path / "table.csv", tmp_path / "other"
    table.touch()
    getattr(other, link)(table)
    with pytest.raises(ValueError, match="also an input"):
        check_outputs([other], inputs=[table])
