import pytest
from playwright.sync_api import expect


@pytest.fixture
def docs(page, live_server):
    """The page once it has drawn. `docs.problems` gathers console errors, and requests to any other host."""
    page.problems = []
    page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
    page.on("request", lambda sent: sent.url.startswith((live_server.url, "data:")) or page.problems.append(sent.url))
    page.goto(f"{live_server.url}/api/v1/docs")
    page.locator(".opblock").first.wait_for()
    return page


def test_the_docs_page_lists_every_operation(docs, client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    shown = [path.get_attribute("data-path") for path in docs.locator(".opblock-summary-path").all()]
    assert sorted(shown) == sorted(path for path, methods in paths.items() for _ in methods)


def test_an_operation_opens_to_show_its_scopes_within_the_content_security_policy(docs):
    docs.get_by_text("List assessments").click()
    expect(docs.locator(".opblock.is-open")).to_contain_text("Scope: read or write")
    expect(docs.locator(".opblock.is-open")).to_contain_text("system_name")
    assert docs.problems == []
