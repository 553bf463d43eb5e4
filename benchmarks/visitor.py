"""A member's requests, as WSGI takes them: to pages with a session, and to the API with a token."""

import json
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client, RequestFactory
from django.utils import timezone

from teams import tokens
from teams.models import Member

CSRF = "c" * 32
FORM, JSON = "application/x-www-form-urlencoded", "application/json"


class Visitor:
    def __init__(self, email):
        self.member = Member.objects.get(user__email=email)
        client = Client()
        client.force_login(self.member.user)
        cookies = "; ".join(f"{name}={one.value}" for name, one in client.cookies.items())
        self.browser = {"Cookie": f"{cookies}; csrftoken={CSRF}", "X-CSRFToken": CSRF, "Host": "localhost"}
        self.secret = tokens.create_token(self.member, "Bench", tokens.scopes_open_to(self.member), 1, timezone.now())[
            1
        ]
        self.pipeline = {"Authorization": f"Bearer {self.secret}", "Host": "localhost"}

    def request(self, url, body=None, method="POST"):
        """A form asks for JSON, as the pages' scripts do, so that a refusal is an error and not a redirect."""
        to_api = url.startswith("/api/")
        headers = self.pipeline if to_api else self.browser | ({} if body is None else {"Accept": JSON})
        if body is None:
            return RequestFactory().get(url, headers=headers).environ
        data, kind = (json.dumps(body), JSON) if to_api else (urlencode(body, doseq=True), FORM)
        return RequestFactory().generic(method, url, data, kind, headers=headers).environ

    def upload(self, url, name, text):
        field, headers = ("file", self.pipeline) if url.startswith("/api/") else ("files", self.browser)
        return RequestFactory().post(url, {field: SimpleUploadedFile(name, text.encode())}, headers=headers).environ
