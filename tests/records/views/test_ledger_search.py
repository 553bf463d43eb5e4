"""Searching in any case, which must be the same on both databases."""

import pytest
from django.utils import timezone

from ledger import chain


def found(client, words):
    return [row["entry"].subject for row in client.get("/ledger/", {"q": words}).context["rows"]]


@pytest.mark.parametrize("column", ["summary", "actor", "title"])
@pytest.mark.parametrize(
    ("stored", "typed"),
    [("Équipe", "éQUIPE"), ("ПОИСК", "поиск"), ("λόγος", "ΛΌΓΟΣ"), ("İçerik", "içerik"), ("é[*?].\\(", "É[*?].\\(")],
)
def test_the_ledger_is_searched_in_any_case(cast, client_of, column, stored, typed):
    texts = dict.fromkeys(["summary", "actor", "title"], "Other") | {column: f"The {stored} agent"}
    chain.append_entry(cast.team.pk, action="a.b", subject="a:1", now=timezone.now(), **texts)
    assert found(client_of(cast.auditor), typed) == ["a:1"]


@pytest.mark.parametrize("typed", ["é*e", "é?uipe", "é.uipe", "é[q]", "é%", "èquipe"])
def test_no_typed_character_stands_for_another(cast, client_of, typed):
    chain.append_entry(cast.team.pk, "Lead", "a.b", "a:1", "Équipe", timezone.now())
    assert found(client_of(cast.auditor), typed) == []
