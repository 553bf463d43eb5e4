import pytest

from records.pdf import rendering
from records.pdf.process import Job, Press, TypesettingError
from tests.records.pdfs import pages

HELLO = Job("<p>Hello", must_fit=False)


def test_the_child_outlives_a_failed_job_ends_when_idle_and_is_replaced_if_it_dies():
    press = Press(rendering.press.stylesheet)
    with pytest.raises(TypesettingError, match="ValueError"):
        press.do(Job("<p>No key is negative", must_fit=False, key=-1))
    first = press.child
    assert "Hello" in pages(press.do(HELLO).pdf)[0]
    assert press.child is first

    first.kill()
    first.wait()
    press.idle_seconds = 0.5
    assert "Hello" in pages(press.do(HELLO).pdf)[0]

    assert press.child.wait(timeout=30) is not None


def test_a_child_that_cannot_start_is_a_named_failure(tmp_path):
    with pytest.raises(TypesettingError, match="ended"):
        Press(tmp_path / "absent.css").do(HELLO)
