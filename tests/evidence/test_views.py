import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from evidence.library import add_file, add_link
from evidence.models import Evidence
from evidence.upload_handlers import CappedUploadHandler
from evidence.widget import picker_url
from fieldkit import own_formats

ADD = "/evidence/add/"
AS_SCRIPT = {"Accept": "application/json"}


def add(member, name, content=b"notes"):
    return add_file(member, name, io.BytesIO(content), timezone.now())


def test_bad_files_are_named_and_do_not_lose_the_good_one(cast, client_of, settings):
    settings.MAX_EVIDENCE_BYTES = 100
    settings.FILE_UPLOAD_HANDLERS = ["evidence.upload_handlers.CappedUploadHandler"]
    contents = {"big.bin": b"x" * 101, "empty.txt": b"", "cut.json": b"{", "отчёт.txt": b"x" * 100}
    files = [SimpleUploadedFile(name, content) for name, content in contents.items()]
    big, empty, cut = client_of(cast.lead).post(ADD, {"files": files}, headers=AS_SCRIPT).json()["errors"]
    assert big.startswith("big.bin: The file is over the limit")
    assert empty == "empty.txt: The file is empty."
    assert cut.startswith("cut.json: The JSON breaks at line 1, column 2")
    assert list(Evidence.objects.values_list("name", "size")) == [("отчёт.txt", 100)]


def test_an_oversized_upload_stops_filling_the_disk(settings):
    settings.MAX_EVIDENCE_BYTES = 10
    handler = CappedUploadHandler()
    handler.new_file("files", "big.bin", "", None)
    for start in range(0, 80, 8):
        handler.receive_data_chunk(b"x" * 8, start)
    with handler.file_complete(80) as upload:
        assert (len(upload.read()), upload.size) == (11, 80)


def test_without_a_script_an_error_is_shown_as_a_message(cast, client_of):
    client = client_of(cast.lead)
    assert "Choose a file, or give a link." in client.post(ADD, follow=True).text


def test_without_a_script_a_refused_link_is_kept_in_the_form(cast, client_of):
    client = client_of(cast.lead)
    page = client.post(ADD, {"url": "ftp://example.com/log", "link_name": "The log"}).text
    assert all(text in page for text in ("whole web address", 'value="ftp://example.com/log"', 'value="The log"'))


def test_another_teams_evidence_cannot_be_seen_or_reused(cast, client_of):
    secret, client = add(cast.outsider, "secret.txt"), client_of(cast.lead)
    for name in ("evidence", "evidence-download"):
        assert client.get(reverse(name, args=[secret.pk])).status_code == 404
    for address in ("/evidence/", picker_url(ADD, "")):
        assert "secret.txt" not in client.get(address).text
    answer = client.post(ADD, {"reuse": [secret.pk, "x", 10**30]}, headers=AS_SCRIPT).json()
    assert answer["errors"] == ["That evidence is not in your team's library."] * 3


def test_only_leads_upload(cast, client_of):
    assert client_of(cast.auditor).post(ADD, {"url": "https://example.com"}).status_code == 403
    assert "data-upload" not in client_of(cast.auditor).get("/evidence/").text


def test_a_file_is_served_only_as_a_download(cast, client_of):
    evidence = add(cast.lead, "頁.html", b"<script>alert(1)</script>")
    response = client_of(cast.auditor).get(reverse("evidence-download", args=[evidence.pk]))
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''%E9%A0%81.html"
    assert (response["Content-Type"], response.getvalue()) == ("application/octet-stream", b"<script>alert(1)</script>")


def test_a_link_has_a_page_and_no_download(cast, client_of):
    link, client = add_link(cast.lead, "https://example.com/log", "<b>", timezone.now()), client_of(cast.lead)
    assert "<bdi>&lt;b&gt;</bdi>" in client.get(reverse("evidence", args=[link.pk])).text
    assert client.get(reverse("evidence-download", args=[link.pk])).status_code == 404


@pytest.mark.parametrize(
    ("kind", "shown"),
    [("tools", "No maximum"), ("drill", "Failed"), ("benchmark", "your-task"), ("injection", "Attacks judged")],
)
def test_a_downloaded_template_uploads_and_its_reading_is_shown(cast, client_of, kind, shown):
    client = client_of(cast.lead)
    assert reverse("format-template", args=[kind]) in client.get("/evidence/formats/").text
    assert client.get(reverse("format-schema", args=[kind])).json() == own_formats.schema(kind)
    evidence = add(cast.lead, "x.json", client.get(reverse("format-template", args=[kind])).content)
    assert shown in client.get(reverse("evidence", args=[evidence.pk])).text


def test_the_reuse_list_offers_one_kind_for_the_page_that_asked(cast, client_of):
    add(cast.lead, "notes.txt")
    add(cast.lead, "drill.json", json.dumps(own_formats.template("drill")).encode())
    client, address = client_of(cast.lead), picker_url("/somewhere/", "drill")
    page = client.get(address).text
    assert ("drill.json" in page, "notes.txt" in page, 'action="/somewhere/"' in page) == (True, False, True)


def test_a_reuse_list_with_a_bad_signature_leads_to_the_library(cast, client_of):
    address = picker_url("/somewhere/", "drill")
    assert client_of(cast.lead).get(address + "x").url == "/evidence/"


def test_the_library_is_paged_in_a_fixed_number_of_queries(cast, client_of):
    client, counts = client_of(cast.auditor), []
    for numbers in (range(2), range(2, 60)):
        for number in numbers:
            add_link(cast.lead, f"https://example.com/{number}", f"log-{number}", timezone.now())
        with CaptureQueriesContext(connection) as queries:
            page = client.get("/evidence/").text
        counts.append(len(queries))
    assert counts[1] <= counts[0]
    assert 'href="?page=2" rel="next"' in page


def test_the_library_is_searched_without_regard_to_case(cast, client_of):
    for name in ("log-58", "log-59"):
        add(cast.lead, name)
    client = client_of(cast.auditor)
    assert [found.name for found in client.get("/evidence/", {"q": "LOG-59"}).context["page"]] == ["log-59"]
