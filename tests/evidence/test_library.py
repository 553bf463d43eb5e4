import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from boundary.files import open_stored
from evidence.library import add_file, add_link
from evidence.models import Evidence
from fieldkit import own_formats
from fieldkit.documents import BadFileError
from ledger.models import Entry

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def add(member, content=b"notes", name="notes.txt", **options):
    return add_file(member, name, io.BytesIO(content), NOW, **options)


def test_a_file_is_read_stored_and_entered_in_the_ledger(cast):
    evidence = add(cast.lead, b'<testsuite><testcase name="a"/></testsuite>')
    assert (evidence.kind, evidence.summary) == ("tests", "JUnit · 1 passed, 0 failed")
    assert evidence.reading.passing == ("a",)
    assert Entry.objects.get(action="evidence.added").data["sha256"] == evidence.sha256


def test_a_second_upload_of_a_name_leaves_the_first(cast):
    first, second = add(cast.lead, b"one"), add(cast.lead, b"two")
    assert first != second
    with open_stored(Evidence.objects.get(pk=first.pk).sha256) as stored:
        assert stored.read() == b"one"


def test_the_same_upload_twice_is_one_row_but_not_across_people_or_bases(cast):
    assert add(cast.lead) == add(cast.lead)
    assert Entry.objects.filter(action="evidence.added").count() == 1
    assert len({add(cast.lead), add(cast.admin), add(cast.outsider), add(cast.lead, entered=True)}) == 4


@pytest.mark.parametrize(("name", "kept"), [("試験 نتیجه‌ها.txt",) * 2, ("a\0\n\u202eb", "ab"), (" ", "unnamed")])
def test_names_are_kept_in_any_script_less_control_characters(cast, name, kept):
    assert add(cast.lead, name=name).name == kept


@pytest.mark.parametrize("kind", ["drill", "benchmark", "injection"])
def test_a_run_dated_in_the_future_is_refused(cast, kind):
    content = json.dumps(own_formats.template(kind) | {"ran_at": (NOW + timedelta(hours=1)).isoformat()})
    with pytest.raises(BadFileError, match="in the future"):
        add(cast.lead, content.encode())
    assert not Evidence.objects.exists()


def test_an_empty_test_report_is_no_proof(cast):
    with pytest.raises(BadFileError, match="no proof"):
        add(cast.lead, entered=True, proof=add(cast.lead, b"<testsuite/>"))


@pytest.mark.parametrize("url", ["https://example.com/a?b=c@d", "HTTP://wiki/page"])
def test_a_link_is_marked_not_captured(cast, url):
    link = add_link(cast.lead, f" {url} ", "", NOW)
    assert (link.url, link.name, link.summary, link.kind) == (url, url, "Link · not captured", "plain")


@pytest.mark.parametrize(
    "url",
    ["javascript:alert(1)", "ftp://example.com", "example.com", "https://", "https://a b", "https://u:p@example.com"],
)
def test_only_plain_web_addresses_are_links(cast, url):
    with pytest.raises(BadFileError):
        add_link(cast.lead, url, "", NOW)
