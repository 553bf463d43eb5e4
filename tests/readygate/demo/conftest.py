import pytest

from readygate.demo.vendor_server import served_vendor


@pytest.fixture
def vendor_url(db, settings, tmp_path):
    with served_vendor(tmp_path) as address:
        settings.DEMO, settings.DATA_DIR, settings.FETCH_ALLOW = True, tmp_path, [address]
        yield f"http://{address}"
