"""A stored file that is not as it was stored is never handed out."""

import pytest
from django.utils import timezone

from boundary import files
from records.models import Record
from records.pdf import store
from tests import building
from tests.calling import secret_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("left", "cause"), [(b"rot", "is corrupt"), (None, "is missing")])
def test_a_damaged_record_is_refused_with_the_cause(cast, client_of, settings, tmp_path, left, cause):
    settings.DATA_DIR = tmp_path
    decision = building.decide(cast)
    store.store_record(decision.pk, timezone.now())
    [path] = tmp_path.glob(f"files/*/{Record.objects.get().sha256}")
    path.unlink()
    if left:
        path.write_bytes(left)
    client = client_of(cast.auditor)
    client.raise_request_exception = False
    bearer = {"Authorization": f"Bearer {secret_of(cast.lead)}"}
    for address in (f"{decision.get_absolute_url()}record.pdf", f"/api/v1/decisions/{decision.pk}/record.pdf"):
        response = client.get(address, headers=bearer)
        assert (response.status_code, f"The stored file {cause}." in response.text) == (500, True)
    with pytest.raises(files.DamagedFileError, match=cause):
        files.open_verified(path.name)
