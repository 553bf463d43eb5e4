import pytest

from records.pdf import rendering
from records.pdf.process import PdfJob, TypesetterProcess, TypesettingError
from tests.records.pdfs import pages

pytestmark = pytest.mark.slow
HELLO = PdfJob("<p>Hello", must_fit=False)


@pytest.fixture
def process():
    process = TypesetterProcess(rendering.typesetter.stylesheet)
    yield process
    process.stop()


def test_the_child_outlives_a_failed_job(process):
    with pytest.raises(TypesettingError, match="ValueError"):
        process.run(PdfJob("<p>No key is negative", must_fit=False, key=-1))
    first = process.child
    assert "Hello" in pages(process.run(HELLO).pdf)[0]
    assert process.child is first


def test_a_child_that_died_is_replaced(process):
    process.run(HELLO)
    process.child.kill()
    process.child.wait()
    assert "Hello" in pages(process.run(HELLO).pdf)[0]


def test_the_child_ends_when_idle(process):
    process.idle_seconds = 0.5
    process.run(HELLO)
    assert process.child.wait(timeout=30) is not None


def test_a_child_that_cannot_start_is_a_named_failure(tmp_path):
    with pytest.raises(TypesettingError, match="ended"):
        TypesetterProcess(tmp_path / "absent.css").run(HELLO)
