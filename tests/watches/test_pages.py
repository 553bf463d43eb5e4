import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext

from tests.vendor import ALIAS, FINDING, MODEL, Reply, models, pricing, system_card
from tests.watches.forms import press
from watches.changes import describe
from watches.models import Source


def change_since_first(source):
    change = describe(source.versions.get(number=1), source.current)
    return render_to_string("watches/change.html", {"change": change, "before_label": "Signed"})


def test_a_price_change_is_a_table(watch, recheck):
    source = watch("pricing", "/pricing.json")
    recheck(source, pricing(output=60))
    html = change_since_first(source)
    for part in ("<td>10.00</td>", "<del>50.00</del>", "<ins>60.00</ins>", "+20%", "signed copy", "current copy"):
        assert part in html


def test_a_moved_alias_shows_both_snapshots(watch, recheck):
    source = watch("snapshot", "/models.json", ALIAS)
    recheck(source, models("example-next"))
    assert f"<del>{MODEL}</del></td><td><ins>example-next</ins>" in change_since_first(source)


def test_a_change_and_its_return_show_what_came_between(card, recheck):
    recheck(card, system_card(FINDING.replace("8.5%", "&lt;b&gt;12%")))
    recheck(card, system_card())
    html = change_since_first(card)
    assert "changed and changed back" in html
    assert "<del>8.5% </del><ins>&lt;b&gt;12% </ins>" in html


def test_a_lead_adds_an_address_and_an_error_keeps_the_input(cast, client_of, vendor):
    client = client_of(cast.lead)
    form = {"kind": "pricing", "model": "typo", "url": vendor.url("/pricing.json")}
    refused = client.post("/sources/new/", form).text
    assert "The price list has no model typo." in refused
    assert f'value="{form["url"]}"' in refused
    assert "output: 50 USD" in client.post("/sources/new/", form | {"model": MODEL}, follow=True).text


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"kind": "other"}, "Give this, or a file."),
        ({"kind": "other", "url": "http://["}, "not a valid address"),
        ({"kind": "other", "file": SimpleUploadedFile("empty.txt", b"")}, "is empty"),
        ({"kind": "pricing", "file": SimpleUploadedFile("rates.txt", b"2")}, "Say which model"),
    ],
)
def test_a_form_that_cannot_be_taken_says_why(cast, client_of, form, message):
    assert message in client_of(cast.lead).post("/sources/new/", form).text
    assert not Source.objects.exists()


def test_an_uploaded_source_is_not_watched_and_its_copy_is_only_a_download(cast, client_of):
    client = client_of(cast.admin)
    first = {"kind": "other", "file": SimpleUploadedFile("a.html", b"<p>One</p>")}
    page = press(client, client.post("/sources/new/", first, follow=True), "add").request["PATH_INFO"]
    assert "Not watched" in client.get("/sources/").text
    second = {"file": SimpleUploadedFile("b.html", b"<p>Two</p>")}
    assert "Recorded as version 2." in client.post(f"{page}upload/", second, follow=True).text
    copy = client_of(cast.auditor).get(f"/sources/copies/{Source.objects.get().current_id}/")
    assert copy["Content-Disposition"] == 'attachment; filename="b.html"'
    assert (copy["Content-Type"], copy.getvalue()) == ("application/octet-stream", b"<p>Two</p>")


def test_an_outage_shows_what_came_back_and_a_lead_can_accept_it(cast, client_of, card, recheck):
    recheck(card, "Moved to the archive")
    page = card.get_absolute_url()
    seen = client_of(cast.auditor).get(page).text
    assert "Moved to the archive" in seen
    assert "Accept as" not in seen
    accepted = client_of(cast.lead).post(f"{page}accept/", {"sha256": card.outage_sha256}, follow=True)
    assert "Accepted as version 2." in accepted.text


def test_outsiders_find_nothing_and_only_leads_and_admins_change_anything(cast, client_of, card, recheck):
    recheck(card, Reply("Gone", 410))
    page, outsider, reviewer = card.get_absolute_url(), client_of(cast.outsider), client_of(cast.reviewer)
    assert card.name not in outsider.get("/sources/").text
    for path in (page, f"{page}progress/", f"{page}came-back/", f"/sources/copies/{card.current_id}/"):
        assert (outsider.get(path).status_code, reviewer.get(path).status_code) == (404, 200)
    for path in (f"{page}check/", f"{page}upload/", f"{page}accept/"):
        assert (outsider.post(path).status_code, reviewer.post(path).status_code) == (404, 403)
    assert reviewer.get("/sources/new/").status_code == 403


def test_the_list_makes_no_more_queries_for_more_sources(cast, client_of, card, watch):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get("/sources/")
        return len(captured)

    client = client_of(cast.lead)
    for_one = queries()
    watch("pricing", "/pricing.json")
    watch("snapshot", "/models.json")
    assert queries() == for_one


def test_the_list_is_searched_by_name_address_and_model(cast, client_of, watch, card):
    prices = watch("pricing", "/pricing.json")
    found = [client_of(cast.auditor).get("/sources/", {"q": q}).context["page"] for q in ("PRICING.json", "", "zzz")]
    assert [set(page) for page in found] == [{prices}, {prices, card}, set()]
