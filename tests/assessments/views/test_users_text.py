"""What happens to people's text on every page and in every form."""

import pytest
from django.template.loader import render_to_string

from assessments.services.conflicts import etag
from assessments.services.validation import MAX_TEXT
from tests import building
from tests.assessments.views.pages import words


@pytest.fixture
def signing_page(cast, client_of):
    name = "get\u200b_order"
    tools = building.tools_file(names=(*building.TOOLS, name))
    assessment = building.build(cast.lead, system="Safe \u202etnega", tools=tools)
    building.edit_tool(cast.lead, assessment, name, "class", access="gated", effects=["deletes"], confirmed=True)
    revision = building.submit(cast.lead, assessment, "contain", rationale="می\u200cخواهم 👩\u200d💻")
    return words(client_of(cast.reviewer).get(revision.get_absolute_url()), "html")


def test_the_signing_page_shows_overrides_and_invisible_characters_as_code_points(signing_page):
    assert "Safe ⟨U+202E⟩tnega" in signing_page
    assert "get⟨U+200B⟩_order" in signing_page
    assert not {"\u202e", "\u200b"} & set(signing_page)


def test_the_signing_page_leaves_persian_and_emoji_readable(signing_page):
    assert "می\u200cخواهم 👩\u200d💻" in signing_page


def test_a_fragment_that_a_script_inserts_shows_them_too():
    assert "a⟨U+202E⟩b" in render_to_string("assessments/parts/not_saved.html", {"refusal": "a\u202eb"})


def test_a_line_break_counts_once_toward_a_comments_limit(lead, draft):
    typed = "a\n" * (MAX_TEXT // 2 - 1) + "ab"
    lead.post(f"{draft.get_absolute_url()}requirements/1/comments/", {"text": typed.replace("\n", "\r\n")})
    assert draft.comments.get().text == typed


def test_an_answer_is_stored_with_the_line_breaks_that_were_typed(lead, draft):
    seen = etag(building.working_content(draft).answer("retention"))
    lead.post(f"{draft.get_absolute_url()}answers/retention/", {"value": "One\r\nTwo", "seen": seen})
    assert building.working_content(draft).answer("retention") == "One\nTwo"
