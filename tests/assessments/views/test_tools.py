"""Typing in, editing and re-importing tools."""

from django.urls import reverse

from assessments.services.tools import part_etag
from tests import building
from tests.assessments.views.pages import press, text
from tests.building import as_file, fresh


def named_file(name, body):
    file = as_file(body)
    file.name = name
    return file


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
    press(lead, page, "form.card")
    confirmed = {tool.name: tool.confirmed for tool in fresh(assessment).working.content.tools}
    assert confirmed == {"search_orders": True, "issue_refund": False, "close_ticket": False}


def test_a_tool_can_be_typed_in(lead, draft):
    lead.post(reverse("tool-new", args=[draft.pk]), {"name": "ping"})
    assert [tool.name for tool in fresh(draft).working.content.tools] == ["ping"]


def test_a_bad_schema_keeps_the_form(lead, draft):
    refused = lead.post(reverse("tool-new", args=[draft.pk]), {"name": "ping", "schema": '{"type": '})
    assert "This is not valid JSON" in text(refused)
    assert 'value="ping"' in refused.text


def test_a_tool_cannot_be_typed_in_twice(lead, draft):
    url = reverse("tool-new", args=[draft.pk])
    lead.post(url, {"name": "ping"})
    assert "There is already a tool named ping" in text(lead.post(url, {"name": "ping"}))
    assert len(fresh(draft).working.content.tools) == 1
