"""Calling the API with a token, as a pipeline would."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from teams import tokens


def secret_of(member, *scopes):
    """A new token's secret. It has every scope that the member may give, unless told which."""
    return tokens.create_token(member, "Pipeline", scopes or tokens.scopes_open_to(member), 30, timezone.now())[1]


class Caller:
    def __init__(self, member, *scopes):
        self.secret = secret_of(member, *scopes)
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.secret}"})

    def get(self, path, **query):
        return self.client.get(path if "://" in path else f"/api/v1/{path}", query or None)

    def send(self, path, body=None, method="POST"):
        """`body` goes as JSON, unless it is bytes already."""
        raw = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.generic(method, f"/api/v1/{path}", raw, "application/json")

    def upload(self, path, body, name="file.json", part="file"):
        raw = (body if isinstance(body, str) else json.dumps(body)).encode()
        return self.client.post(f"/api/v1/{path}", {part: SimpleUploadedFile(name, raw)})


def error_of(response):
    return response.status_code, response.json()["error"]
