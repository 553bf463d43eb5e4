"""The attach widget in Chromium, on a page that includes it as a requirement's page does."""

import io

import pytest
from django.http import HttpResponse
from django.template import RequestContext, Template
from django.urls import include, path
from django.utils import timezone
from playwright.sync_api import expect

from evidence import widget
from evidence.library import add_file
from teams.access import team_view

PAGE = """{% extends "base.html" %}{% load static %}{% block title %}Question{% endblock %}
{% block scripts %}<script src="{% static 'upload.js' %}" defer></script>{% endblock %}
{% block main %}<div class="card"><h1>Attached: {{ names|join:", " }}</h1>
{% include "evidence/attach.html" with action="/question/" id="q" prompt="Drop a file" kind="" %}</div>{% endblock %}"""


@team_view()
def question(request, member):
    names = request.session.get("names", [])
    if request.method == "GET":
        return HttpResponse(Template(PAGE).render(RequestContext(request, {"names": names})))
    received = widget.receive(request, member, timezone.now())
    request.session["names"] = names + [evidence.name for evidence in received.evidence]
    return widget.respond(request, received.errors, "/question/#q-attach")


urlpatterns = [path("question/", question), path("", include("readygate.urls"))]


@pytest.fixture
def visit(new_context, live_server, cast, client_of, settings):
    settings.ROOT_URLCONF = __name__
    settings.MAX_EVIDENCE_BYTES = 100

    def open_page(**options):
        context = new_context(**options)
        cookie = client_of(cast.lead).cookies[settings.SESSION_COOKIE_NAME]
        context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
        page = context.new_page()
        page.goto(f"{live_server.url}/question/")
        return page

    return open_page


def choose(page, **contents):
    files = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in contents.items()]
    page.get_by_label("Drop a file").set_input_files(files)


def attached(page, names):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Attached: {names}")


def test_files_upload_when_chosen_and_the_page_waits_for_pending_saves(visit):
    page = visit()
    page.evaluate("() => { window.pendingSaves = () => new Promise((resolve) => { window.finish = resolve; }); }")
    choose(page, one=b"1" * 80, two=b"2" * 80)
    expect(page.get_by_text("Saved.")).to_be_visible()
    attached(page, "")
    page.evaluate("() => window.finish()")
    attached(page, "one, two")


def test_refusals_show_in_place_and_keep_the_input(visit):
    page = visit()
    choose(page, good=b"1", empty=b"", big=b"x" * 101)
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("empty: The file is empty.")
    expect(alert).to_contain_text("big: The file is over the limit")
    expect(alert).to_be_focused()
    attached(page, "good")

    page.get_by_text("Add a link", exact=True).click()
    page.get_by_label("Address").fill("ftp://example.com")
    page.get_by_role("button", name="Add the link").click()
    alert = page.locator("form").get_by_role("alert")  # the files' refusals stay at the top
    expect(alert).to_contain_text("whole web address")
    page.get_by_label("Address").fill("https://example.com")
    page.context.set_offline(True)
    page.get_by_role("button", name="Add the link").click()
    expect(alert).to_contain_text("could not be reached")
    page.context.set_offline(False)
    page.get_by_role("button", name="Add the link").click()
    attached(page, "good, https://example.com")


def test_evidence_is_found_and_reused(visit, cast):
    for name in ("grants.txt", "firewall.txt"):
        add_file(cast.lead, name, io.BytesIO(b"notes"), timezone.now())
    page = visit()
    page.get_by_text("Reuse the team's evidence").click()
    page.get_by_role("searchbox").fill("grants")
    expect(page.get_by_role("button", name="Use ")).to_have_count(1)
    page.get_by_role("button", name="Use ").click()
    attached(page, "grants.txt")


def test_the_search_works_from_the_moment_that_it_appears(visit, cast):
    add_file(cast.lead, "grants.txt", io.BytesIO(b"notes"), timezone.now())
    page = visit()
    page.evaluate("""new MutationObserver((changes, observer) => {
        const box = document.querySelector("input[type=search]");
        if (!box) return;
        observer.disconnect();
        box.value = "firewall";
        box.dispatchEvent(new Event("input", {bubbles: true}));
    }).observe(document.body, {childList: true, subtree: true})""")
    page.get_by_text("Reuse the team's evidence").click()
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_it_works_without_a_script(visit):
    page = visit(java_script_enabled=False)
    choose(page, one=b"1")
    page.get_by_role("button", name="Upload").click()
    attached(page, "one")
    page.get_by_text("Reuse the team's evidence").click()
    page.get_by_role("link", name="Choose from the library").click()
    page.get_by_role("button", name="Use one").click()
    attached(page, "one, one")
