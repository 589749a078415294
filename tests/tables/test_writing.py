import csv
import io
import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretless import InputError
from regretless._io.labels import unescaped
from regretless._io.writing import csv_text, require_writable, write_whole


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    def pieces():
        yield "half"
        raise KeyboardInterrupt

    path = tmp_path / "out.csv"
    write_whole(path, "old")
    with pytest.raises(KeyboardInterrupt):
        write_whole(path, pieces())
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_permissions_and_links_are_respected(tmp_path):
    new, plain, link = tmp_path / "new", tmp_path / "plain", tmp_path / "link"
    write_whole(new, "")
    plain.touch()
    assert new.stat().st_mode == plain.stat().st_mode
    plain.chmod(0o600)
    link.symlink_to(plain)
    write_whole(link, ["é", "\n"])
    assert link.is_symlink()
    assert plain.read_bytes() == "é\n".encode()
    assert stat.S_IMODE(plain.stat().st_mode) == 0o600


def test_the_early_check_leaves_no_trace(tmp_path):
    require_writable(tmp_path / "out.json")
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="folder does not exist"):
        require_writable(tmp_path / "gone" / "out.json")
    with pytest.raises(InputError, match="is a folder"):
        require_writable(tmp_path)


def test_labels_are_never_formulas_and_numbers_stay_numbers():
    assert csv_text([["=A1", "+A1", "-1+A1", "@x", " =A1"]]) == "'=A1,'+A1,'-1+A1,'@x,' =A1\n"
    assert csv_text([["-1", "-1/3", "-1e-5", -2, 0.1, "it's"]]) == "-1,-1/3,-1e-5,-2,0.1,it's\n"


@given(st.lists(st.text("'=-+@1a ,\"\r\n\t"), min_size=2, max_size=4))
def test_escaping_can_be_undone(labels):
    (row,) = csv.reader(io.StringIO(csv_text([labels]), newline=""))
    assert list(map(unescaped, row)) == labels
