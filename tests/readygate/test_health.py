from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder


def test_alive_needs_neither_login_nor_database(client):
    assert client.get("/healthz").status_code == 200


def test_ready_only_while_migrated(db, client):
    assert client.get("/readyz").status_code == 200
    MigrationRecorder(connection).record_unapplied("ledger", "0001_initial")
    response = client.get("/readyz")
    assert (response.status_code, response.text) == (503, "The database has migrations pending.\n")


def test_not_ready_without_the_database(db, client):
    def unreachable(*_):
        raise OperationalError

    with connection.execute_wrapper(unreachable):
        response = client.get("/readyz")
    assert (response.status_code, response.text) == (503, "The database cannot be reached.\n")
