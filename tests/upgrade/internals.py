"""All that the upgrade test knows of the product's insides: the names of some tables, and of one task."""

from celery import current_app
from django.db import connection

INTEGRITY_TASK = "integrity.check"
TABLES = {
    "revisions": "SELECT id, assessment_id, number, state, sha256, frozen_json FROM assessments_revision",
    "signatures": "SELECT id, revision_id, signer, sha256, meaning, void FROM assessments_signature",
    "exceptions": "SELECT id, revision_id, reason, hours, asked_by, signed_by, ends_at FROM assessments_hotfix",
    "gate_log": "SELECT id, system, model, stage, allowed, revision_id, hotfix_id FROM assessments_gateanswer",
    "ledger": "SELECT id, team_id, sequence, hash FROM ledger_entry",
}


def rows(table):
    """Each row as a dict, oldest first."""
    with connection.cursor() as cursor:
        cursor.execute(f"{TABLES[table]} ORDER BY id")
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def checklist_versions():
    """Each revision's state, with the text of its checklist."""
    joined = (
        "assessments_revision JOIN assessments_checklistversion AS version ON version.sha256 = checklist_version_id"
    )
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT DISTINCT state, text FROM {joined}")
        return cursor.fetchall()


def work():
    """Do what the worker does when it starts. What the tasks queue in turn, such as fetching a source, is not run."""
    current_app.loader.import_default_modules()
    for name in [*(entry["task"] for entry in current_app.conf.beat_schedule.values()), INTEGRITY_TASK]:
        current_app.tasks[name].apply(throw=True)
