import hashlib
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from boundary import files


@pytest.fixture(autouse=True)
def data(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    return tmp_path


def kept(data):
    return [path for path in data.rglob("*") if path.is_file()]


def test_a_file_is_found_by_the_hash_of_its_bytes():
    stored = files.store([b"one ", b"", b"two"])
    assert stored == files.Stored(hashlib.sha256(b"one two").hexdigest(), 7)
    with files.open_stored(stored.sha256) as file:
        assert file.read() == b"one two"


def test_the_same_bytes_again_leave_the_first_file_in_place(data):
    files.store([b"same"])
    [first] = kept(data)
    inode = first.stat().st_ino
    files.store([b"sa", b"me"])
    assert kept(data) == [first]
    assert first.stat().st_ino == inode


def test_writers_racing_with_the_same_bytes_all_succeed(data):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(files.store, [[b"same"]] * 16))) == 1
    assert len(kept(data)) == 1


def test_an_upload_that_breaks_off_leaves_nothing(data):
    def broken():
        yield b"half"
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        files.store(broken())
    assert kept(data) == []


def test_only_the_owner_can_read_and_nobody_can_write(data):
    files.store([b"private"])
    modes = {(path.is_file(), stat.S_IMODE(path.stat().st_mode)) for path in data.rglob("*")}
    assert modes == {(True, 0o400), (False, 0o700)}


@pytest.mark.parametrize("name", ["", "../note", "0" * 64])
def test_only_a_stored_hash_opens(data, name):
    (data / "note").write_text("not evidence")
    with pytest.raises(FileNotFoundError):
        files.open_stored(name)


@pytest.mark.parametrize(
    ("name", "disposition"),
    [
        ("page.html", 'attachment; filename="page.html"'),
        ("証拠.txt", "attachment; filename*=utf-8''%E8%A8%BC%E6%8B%A0.txt"),
        ("two\nlines\n", 'attachment; filename="two lines"'),
    ],
)
def test_a_download_is_saved_under_its_name_and_never_shown(name, disposition):
    response = files.download(files.store([b"<p>text</p>"]).sha256, name)
    with response.file_to_stream:
        assert response["Content-Disposition"] == disposition
        assert response["Content-Type"] == "application/octet-stream"
        assert response.getvalue() == b"<p>text</p>"
