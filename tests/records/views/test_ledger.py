from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from selectolax.lexbor import LexborHTMLParser

from ledger import chain, triggers
from ledger.models import Entry
from records.views.ledger import PAGE_SIZE

NOW = datetime(2027, 1, 4, 23, 30, tzinfo=UTC)


def write(member, summary, action="answer.saved", subject="assessment:1", now=NOW):
    return chain.append_entry(member.team_id, member.signed_as, action, subject, summary, now)


def summaries(response):
    return [row["entry"].summary for row in response.context["rows"]]


def follow(client, response, rel):
    link = LexborHTMLParser(response.text).css_first(f"a[rel={rel}]")
    return link and client.get("/ledger/" + link.attributes["href"])


@pytest.mark.parametrize("role", ["admin", "lead", "reviewer", "auditor"])
def test_every_member_reads_their_own_teams_entries_only(cast, client_of, role):
    write(cast.lead, "Ours <b>")
    write(cast.outsider, "Theirs", action="secret.made")
    page = client_of(getattr(cast, role)).get("/ledger/").text
    assert "Ours &lt;b&gt;" in page
    assert "Theirs" not in page
    assert "secret.made" not in page


def test_the_ledger_needs_a_login(db, client):
    assert client.get("/ledger/").status_code == 302


def test_subjects_link_to_their_pages(cast, client_of):
    for subject in ("team:4", "evidence:3", "source:2", "assessment:1"):
        write(cast.lead, "Something", subject=subject)
    links = LexborHTMLParser(client_of(cast.lead).get("/ledger/").text).css("tbody a")
    assert [link.attributes["href"] for link in links] == ["/assessments/1/", "/sources/2/", "/evidence/3/"]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "AGENT support"}, ["Signed Support agent"]),
        ({"q": "reviewer@example"}, ["Signed Support agent"]),
        ({"q": "%"}, ["Raised 100%"]),
        ({"q": "source:7"}, ["Raised 100%"]),
        ({"action": "source.changed"}, ["Raised 100%"]),
        ({"since": "2027-01-05"}, ["Raised 100%"]),
        ({"until": "2027-01-04"}, ["Signed Support agent"]),
        ({"q": "signed", "since": "2027-01-05"}, []),
    ],
)
def test_each_filter_narrows_the_entries(cast, client_of, query, found):
    write(cast.reviewer, "Signed Support agent", "revision.signed")
    write(cast.lead, "Raised 100%", "source.changed", "source:7", NOW + timedelta(hours=1))
    assert summaries(client_of(cast.auditor).get("/ledger/", query)) == found


def test_an_entry_shows_its_system_and_is_found_by_that_or_by_a_hash_in_it(cast, client_of):
    sha256, client = "0123456789abcdef" * 4, client_of(cast.auditor)
    chain.append_entry(
        cast.team.pk, "Lead", "record.stored", "assessment:1", "Stored", NOW, title="Prüfer on m", pdf=sha256
    )
    for words in ("prüfer", sha256, sha256[:8].upper()):
        assert summaries(client.get("/ledger/", {"q": words})) == ["Stored"]
    assert "<small>Prüfer on m</small>" in client.get("/ledger/").text


def test_an_entry_is_found_by_its_number_and_leads_to_its_own_revision(cast, client_of):
    entry = chain.append_entry(cast.team.pk, "Reviewer", "revision.signed", "assessment:7", "Approved", NOW, revision=2)
    rows = client_of(cast.auditor).get("/ledger/", {"q": entry.sequence}).context["rows"]
    assert (rows[0]["entry"], rows[0]["link"]) == (entry, "/assessments/7/revisions/2/")


@pytest.mark.parametrize("query", [{"since": "soon"}, {"until": "9999-12-31"}, {"action": "nope"}])
def test_a_bad_filter_is_named(cast, client_of, query):
    assert (
        LexborHTMLParser(client_of(cast.auditor).get("/ledger/", query).text).css_first("[role=alert]").text().strip()
    )


@pytest.mark.parametrize("page", ["x", "0", "9" * 30])
def test_a_page_number_out_of_range_still_shows_entries(cast, client_of, page):
    write(cast.lead, "Only")
    assert summaries(client_of(cast.auditor).get("/ledger/", {"page": page})) == ["Only"]


def test_pages_keep_their_filter_and_lead_back(cast, client_of):
    wanted = [f"Wanted {number}" for number in range(2 * PAGE_SIZE + 1)]
    for summary in reversed(wanted):
        write(cast.lead, summary)
        write(cast.lead, "Other")
    client = client_of(cast.auditor)
    first = client.get("/ledger/", {"q": "wanted"})
    second = follow(client, first, "next")
    third = follow(client, second, "next")
    assert summaries(first) + summaries(second) + summaries(third) == wanted
    assert follow(client, third, "next") is None
    back = follow(client, third, "prev")
    assert summaries(back) == summaries(second)
    top = follow(client, back, "prev")
    assert summaries(top) == summaries(first)
    assert follow(client, top, "prev") is None


def test_queries_do_not_grow_with_the_ledger(cast, client_of):
    client, counts = client_of(cast.auditor), []
    for size in (1, 120):
        for number in range(size):
            write(cast.lead, "Something", action=f"kind.{number}")
        with CaptureQueriesContext(connection) as queries:
            client.get("/ledger/")
        counts.append(len(queries))
    assert counts[1] <= counts[0]


def test_an_auditor_checks_the_chain(cast, client_of):
    write(cast.lead, "First")
    last = write(cast.lead, "Second")
    client = client_of(cast.auditor)
    assert f"intact: 2 entries checked, ending in {last.hash}" in client.post("/ledger/", follow=True).text
    with triggers.lifted():
        Entry.objects.filter(sequence=1).update(summary="Other")
    assert "The chain is broken. Entry 1 was changed" in client.post("/ledger/", follow=True).text
