import pytest

from boundary.filenames import clean_filename


@pytest.mark.parametrize("name", ["run 2.tar.gz", "試験 نتیجه‌ها.txt", "👩‍💻.pdf", "console.log"])
def test_a_safe_name_in_any_script_is_kept(name):
    assert clean_filename(name) == name


@pytest.mark.parametrize(
    ("name", "cleaned"),
    [
        ("two\nlines\n", "two lines"),
        ("a\u202egpj.exe", "a gpj.exe"),
        ("../acme/large:1", "_acme_large_1"),
        ('a\\"b"?.txt', "a__b__.txt"),
        ("NUL.txt", "_NUL.txt"),
        (" .. ", "file"),
    ],
)
def test_what_a_file_system_would_misread_is_replaced(name, cleaned):
    assert clean_filename(name) == cleaned


@pytest.mark.parametrize(
    ("name", "shortened"),
    [("退" * 20 + ".json", "退" * 3 + ".json"), ("a." + "b" * 40, "a." + "b" * 14), ("a" * 15 + " b", "a" * 15)],
)
def test_a_long_name_is_cut_between_characters_and_keeps_its_extension(name, shortened):
    assert clean_filename(name, max_bytes=16) == shortened
