"""A source's forms refuse to replace what the person did not see."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from fieldkit.errors import UserError
from tests import building
from tests.assessments.views.pages import press
from watches import sources
from watches.models import ApiKey

RENAME, KEY, UPLOAD = (f"form[action$='/{name}/']" for name in ("edit", "key", "upload"))


@pytest.fixture
def lead(cast, client_of):
    return client_of(cast.lead)


@pytest.fixture
def refused_rename(cast, lead, card):
    page = lead.get(card.get_absolute_url())
    sources.rename(cast.admin, card, "Theirs", timezone.now())
    return press(lead, page, RENAME, name="Mine")


def test_a_rename_does_not_undo_an_unseen_one_and_keeps_the_typed_name(card, refused_rename):
    card.refresh_from_db()
    assert card.name == "Theirs"
    assert "Someone renamed it to “Theirs”" in refused_rename.text
    assert 'name="name" value="Mine"' in refused_rename.text


def test_a_refused_rename_can_be_sent_again(lead, card, refused_rename):
    press(lead, refused_rename, RENAME, name="Mine")
    card.refresh_from_db()
    assert card.name == "Mine"


@pytest.mark.parametrize("fields", [{"forget": ""}, {"api_key": "a-later-key"}])
def test_an_unseen_key_is_neither_replaced_nor_forgotten(cast, lead, card, fields):
    page = lead.get(card.get_absolute_url())
    sources.set_key(cast.admin, card, "bearer", "their-new-key", timezone.now())
    theirs = ApiKey.objects.get().encrypted
    refused = press(lead, page, KEY, key_style="google", **fields).text
    assert sources.KEY_CHANGED in refused
    assert '<option value="google" selected>' in refused
    assert ApiKey.objects.get().encrypted == theirs


def test_a_key_given_while_another_was_being_tried_stays(cast, card):
    sources.set_key(cast.admin, card, "bearer", "their-new-key", timezone.now())
    with pytest.raises(UserError, match="Someone changed the key"):
        sources.set_key(cast.lead, card, "bearer", "a-later-key", timezone.now())


def test_an_upload_does_not_follow_an_unseen_version(cast, lead):
    source = building.add_upload(cast.lead, "other", "Terms", "a.txt", building.as_file("One"), "", timezone.now())
    page = lead.get(source.get_absolute_url())
    sources.upload_version(cast.admin, source, "b.txt", building.as_file("Two"), timezone.now())
    refused = press(lead, page, UPLOAD, file=SimpleUploadedFile("c.txt", b"Three"))
    assert "Version 2 came after you opened the page." in refused.text
    assert source.versions.count() == 2
