"""The assessment pages without a script: what they show, and what their forms do."""

import re
import shlex
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from assessments import queries
from assessments.services import review
from assessments.services.conflicts import etag
from assessments.services.tools import part_etag
from teams import invitations, membership
from teams.models import Notice
from tests import building
from tests.building import as_file, fresh


def text(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def hidden(response, name):
    return re.search(f'name="{name}" value="([^"]*)"', response.text)[1]


def named_file(name, body):
    file = as_file(body)
    file.name = name
    return file


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)


def test_the_list_searches_filters_and_pages_in_the_same_number_of_queries(cast, lead):
    building.decide(cast, "trial", system="Invoice triage", days=6)

    def queries():
        with CaptureQueriesContext(connection) as made:
            lead.get("/")
        return len(made)

    few = queries()
    for number in range(30):
        building.start(cast.lead, system=f"Draft {number}")
    assert queries() <= few <= 8
    assert [len(lead.get("/", {"page": number}).context["page"]) for number in (1, 2, 3)] == [25, 6, 0]
    assert "1 needs you. Invoice triage ends in 6 days" in text(lead.get("/"))
    for query in ({"q": "TRIAGE example"}, {"show": "in_force"}, {"outcome": "trial"}, {"show": "mine"}):
        assert [row.system for row in lead.get("/", query).context["page"]] == ["Invoice triage"]
    assert "Nothing matches" in text(lead.get("/", {"q": "%"}))


def test_a_review_needs_only_the_reviewers_who_can_sign_it(cast, client_of):
    both = cast.join("Both", "lead", "reviewer")
    assessment = building.build(cast.lead)
    building.answer(both, assessment, "fallback", "example-small")
    building.submit(cast.lead, assessment)
    needed = {one.name: client_of(one).get("/").context["needed"] for one in (cast.lead, cast.reviewer, both)}
    assert needed == {"Lead": 0, "Reviewer": 1, "Both": 0}


def test_every_page_shows_peoples_text_as_text_in_each_state(cast, client_of):
    markup = "<script>alert(1)</script>"
    assessment = building.build(cast.lead, system=markup, tools=building.tools_file(names=(*building.TOOLS, markup)))
    building.edit_tool(cast.lead, assessment, markup, "class", access="gated", effects=["deletes"], confirmed=True)
    building.answer(cast.lead, assessment, "retention", markup)
    base = assessment.get_absolute_url()
    client_of(cast.reviewer).post(f"{base}requirements/1/comments/", {"text": markup})
    pages = [f"requirements/{number}/" for number in range(1, 11)] + ["", "history/", "submit/", "revisions/1/"]

    def read_all():
        for member in (cast.lead, cast.auditor):
            for url in ["/", f"/systems/{assessment.system_id}/", *(base + page for page in pages)]:
                shown = client_of(member).get(url, follow=True).text
                assert markup not in shown, url
                assert "&lt;script&gt;alert(1)" in shown, url

    read_all()
    revision = building.submit(cast.lead, assessment, "contain", rationale=markup)
    read_all()
    building.sign(cast.reviewer, revision)
    read_all()


def test_a_refused_answer_names_the_cause_and_keeps_the_text(cast, lead):
    url = f"{building.start(cast.lead).get_absolute_url()}answers/cost_limit/"
    response = lead.post(url, {"value": "1,50", "seen": etag("")})
    assert response.status_code == 400
    assert "could be read two ways" in text(response)
    assert "What you entered 1,50" in text(response)


def test_a_stale_save_can_be_insisted_on(cast, lead):
    assessment = building.start(cast.lead)
    building.answer(cast.join("Other", "lead"), assessment, "fallback", "theirs")
    url, mine = f"{assessment.get_absolute_url()}answers/fallback/", {"value": "mine", "seen": etag("")}
    conflict = lead.post(url, mine)
    assert conflict.status_code == 409
    lead.post(url, mine | {"over": hidden(conflict, "over")})
    assert fresh(assessment).working.content.answer("fallback") == "mine"


def test_a_tool_can_be_typed_in_and_a_bad_schema_keeps_the_form(cast, lead):
    assessment = building.start(cast.lead)
    url = f"{assessment.get_absolute_url()}tools/new/"
    refused = lead.post(url, {"name": "ping", "schema": '{"type": '})
    assert "This is not valid JSON" in text(refused)
    assert 'value="ping"' in refused.text
    lead.post(url, {"name": "ping"})
    assert "There is already a tool named ping" in text(lead.post(url, {"name": "ping"}))
    assert [tool.name for tool in fresh(assessment).working.content.tools] == ["ping"]


def test_ticked_tools_change_together_and_keep_their_own_effects(cast, lead):
    assessment = building.build(cast.lead)
    ticked = [f"{part_etag(tool, 'class')}:{tool.name}" for tool in assessment.working.content.tools[1:]]
    posted = {"part": "class", "access": "forbidden", "ticked": ticked}
    lead.post(f"{assessment.get_absolute_url()}tools/edit-many/", posted)
    assert [(tool.access, tool.effects) for tool in fresh(assessment).working.content.tools] == [
        ("auto", ["reads_own"]),
        ("forbidden", ["moves_money"]),
        ("forbidden", ["reaches_network"]),
    ]


def test_a_reimport_shows_what_changed_before_anything_does(cast, lead):
    assessment = building.build(cast.lead)
    newer = building.tools_file(amount={"type": "integer"}, names=("search_orders", "issue_refund", "close_ticket"))
    preview = lead.post(f"{assessment.get_absolute_url()}tools/upload/", {"files": named_file("new.json", newer)}).url
    page = lead.get(preview)
    assert "amount_cents : 1 to 50,000" in text(page)
    assert 'value="fetch_url" checked' in page.text
    assert fresh(assessment).working.content == assessment.working.content
    lead.post(preview, {"drop": "fetch_url"})
    confirmed = {tool.name: tool.confirmed for tool in fresh(assessment).working.content.tools}
    assert confirmed == {"search_orders": True, "issue_refund": False, "close_ticket": False}


def test_another_model_reuses_the_teams_addresses(cast, lead, vendor):
    first = building.build(cast.lead, vendor=vendor)
    second = building.start(cast.lead, model="example-small-2026-05-01")
    url = f"{second.get_absolute_url()}pins/pricing/"
    assert "Use this address" in text(lead.get(url))
    lead.post(url, {"source": first.working.content.pins["pricing"].source})
    assert fresh(second).working.content.prices == {"input": 2}
    assert "example-small-2026-05-01 example-large-2026-09-03" in text(lead.get(f"/systems/{first.system_id}/"))


def test_a_proposal_above_the_ceiling_or_without_its_terms_keeps_the_form(cast, lead):
    assessment = building.start(cast.lead)
    url, soon = f"{assessment.get_absolute_url()}submit/", timezone.now().date() + timedelta(9)
    posted = {
        "seen": hidden(lead.get(url), "seen"),
        "rationale": "Too early",
        "review_date": soon,
        "revisit_date": soon,
    }
    assert "The evidence allows Wait at most" in text(lead.post(url, posted | {"outcome": "deploy"}))
    refused = lead.post(url, posted | {"outcome": "wait"})
    assert "What is awaited : A Wait needs this" in text(refused)
    assert "Too early" in refused.text
    lead.post(url, posted | {"outcome": "wait", "awaited": "A drill"})
    assert fresh(assessment).working_state == "in_review"


def test_signing_asks_for_the_password_each_time(cast, client_of):
    revision, reviewer = building.submit(cast.lead, building.build(cast.lead)), client_of(cast.reviewer)
    for password in ("", "wrong"):
        refused = reviewer.post(revision.get_absolute_url(), {"sha256": revision.sha256, "password": password})
        assert "Not signed" in text(refused)
    assert not revision.signatures.exists()
    reviewer.post(revision.get_absolute_url(), {"sha256": revision.sha256, "password": cast.password})
    assert fresh(revision.assessment).decision_state == "in_force"


def test_someone_alone_reaches_a_stamped_record(cast, client_of):
    revision, alone = building.submit(cast.outsider, building.build(cast.outsider)), client_of(cast.outsider)
    assert "Self-sign: Deploy" in text(alone.get(revision.get_absolute_url()))
    posted = {"sha256": revision.sha256, "password": cast.password, "alone": "yes"}
    assert "Not independently reviewed" in text(alone.post(revision.get_absolute_url(), posted, follow=True))


def test_the_gate_pages_command_keeps_a_models_id_as_one_word(cast, client_of):
    model = "m; touch 'x' $(y)"
    page = client_of(cast.lead).get(f"{building.start(cast.lead, model=model).get_absolute_url()}gate/").text
    words = shlex.split(LexborHTMLParser(page).css_first("pre").text())
    assert words[words.index("--model") + 1] == model


def test_the_review_lists_tools_that_pass_alike_together_each_with_its_reason(cast, client_of):
    revision = building.submit(cast.lead, building.build(cast.lead))
    shown = text(client_of(cast.reviewer).get(revision.get_absolute_url()))
    assert f"The tool runs with the least privilege: {len(building.TOOLS)} tools" in shown
    assert all(f"{one.tool} {one.reason}" in shown for one in revision.frozen.verdict.of(7) if one.tool)


def test_a_failing_run_that_gave_way_to_a_newer_one_is_shown_to_the_reviewer(cast, client_of):
    draft, earlier = building.build(cast.lead), timezone.now() - timedelta(30)
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(earlier, grid=["PFF"] * 3), name="bad.json")
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(earlier), name="good.json")
    shown = text(client_of(cast.reviewer).get(building.submit(cast.lead, draft).get_absolute_url()))
    listed = shown.partition("What speaks against it")[2].partition("What the team")[0]
    assert ("3 of 9 attempts passed" in listed, "The checks read" in listed, "good.json" in listed) == (
        True,
        True,
        False,
    )


def test_a_resubmission_shows_why_it_came_back(cast, client_of):
    draft = building.build(cast.lead)
    review.reject(cast.reviewer, draft.pk, building.submit(cast.lead, draft).sha256, "Name an owner.", timezone.now())
    assert "Name an owner." in client_of(cast.lead).get(f"{draft.get_absolute_url()}submit/").text
    assert "Name an owner." in client_of(cast.reviewer).get(building.submit(cast.lead, draft).get_absolute_url()).text


def test_a_request_to_review_is_no_longer_new_once_the_review_has_ended(cast, django_capture_on_commit_callbacks):
    other = cast.join("Other", "reviewer")
    revision = building.submit(cast.lead, building.build(cast.lead))
    unread = Notice.objects.filter(path=revision.get_absolute_url(), read_at=None)
    assert {cast.reviewer.pk, other.pk} <= {notice.member_id for notice in unread}
    with django_capture_on_commit_callbacks(execute=True):
        building.sign(cast.reviewer, revision)
    assert not unread.all().exists()


def test_the_lists_tabs_count_up_to_a_limit_and_the_banner_shows_only_what_needs_someone(cast, client_of, monkeypatch):
    monkeypatch.setattr(queries, "MAX_COUNTED", 2)
    for number in range(3):
        building.start(cast.lead, system=f"Counted {number}")
    building.submit(cast.lead, building.build(cast.lead, system="Counted last"))
    seen = [text(client_of(member).get("/?q=counted")) for member in (cast.auditor, cast.reviewer)]
    assert ("All 2+ In review 1 Drafts 2+" in seen[0], " you." in seen[0]) == (True, False)
    assert "1 needs you." in seen[1]


def test_a_lone_lead_hears_that_an_invited_reviewer_has_not_joined(cast, client_of):
    membership.deactivate(cast.admin, cast.reviewer, timezone.now())
    invitations.invite(cast.admin, "late@example.com", ["reviewer"], timezone.now())
    draft, client = building.build(cast.lead), client_of(cast.lead)
    assert "yet to join: late@example.com" in client.get(f"{draft.get_absolute_url()}submit/").text
    assert "yet to join: late@example.com" in client.get(building.submit(cast.lead, draft).get_absolute_url()).text


def test_the_history_says_when_a_new_run_cleared_the_bill(cast, client_of):
    draft, now = building.start(cast.lead), timezone.now()
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(now - timedelta(1), spend_source="client"))
    building.answer(cast.lead, draft, "billed_total", "4.62")
    building.attach(cast.lead, draft, "benchmark", building.benchmark_file(now))
    assert "Cleared “What was billed" in client_of(cast.lead).get(f"{draft.get_absolute_url()}history/").text
