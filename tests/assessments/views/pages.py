"""Helpers to read a page, post its forms and see what they did."""

import re
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from tests import building
from tests.building import fresh

YESTERDAY = timezone.now() - timedelta(1)


def text(response):
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())


def hidden(response, name):
    return re.search(f'name="{name}" value="([^"]*)"', response.text)[1]


def files(bodies):
    return {"files": [SimpleUploadedFile(name, building.as_file(body).read()) for name, body in bodies.items()]}


def drop(client, assessment, bodies, path="drop/"):
    return client.post(assessment.get_absolute_url() + path, files(bodies), follow=True)


def press(client, page, selector, **changes):
    """Submit a form as the page has filled it in."""
    form, posted = LexborHTMLParser(page.text).css_first(selector), {}
    for field in form.css("input[type=hidden], input[checked]"):
        posted.setdefault(field.attributes["name"], []).append(field.attributes["value"])
    return client.post(
        form.attributes.get("action") or page.wsgi_request.get_full_path(), posted | changes, follow=True
    )


def words(page, selector="main"):
    return " ".join(LexborHTMLParser(page.text).css_first(selector).text(separator=" ").split())


def requirement(client, assessment, number):
    return client.get(f"{assessment.get_absolute_url()}requirements/{number}/")


def attached(assessment):
    return {(attachment.slot, attachment.name) for attachment in fresh(assessment).working.content.attachments}


def result(assessment, check):
    return next(result for result in building.verdict(assessment).results if result.id == check)


def charts(page):
    return [" ".join(chart.text(separator=" ").split()) for chart in LexborHTMLParser(page.text).css(".chart")]


def count_queries(client, url):
    client.get(url)  # the first request of a session makes more
    with CaptureQueriesContext(connection) as queries:
        assert client.get(url).status_code == 200
    return len(queries)
