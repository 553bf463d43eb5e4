"""A backup restores in later releases, which here are this one with scratch migrations."""

import pytest

from tests.readygate.ops.backups.installation import Installation

pytestmark = pytest.mark.slow

HEADER = "from django.db import migrations, models\n\nclass Migration(migrations.Migration):\n"
STEPS = {
    "0001_initial": """[
        migrations.CreateModel("Note", [("id", models.AutoField(primary_key=True)), ("text", models.TextField()),
                                        ("team", models.ForeignKey("teams.Team", models.PROTECT, null=True))]),
        migrations.RunSQL("INSERT INTO scratch_note (text) VALUES ('seeded')"),
    ]""",
    "0002_shout": """[
        migrations.RunSQL("INSERT INTO scratch_note (text, team_id) SELECT 'of a team', min(id) FROM teams_team"),
        migrations.RunSQL("UPDATE scratch_note SET text = upper(text)"),
    ]""",
    "0003_rename": """[
        migrations.RenameField("Note", "text", "body"),
        migrations.AddField("Note", "pinned", models.BooleanField(default=False)),
    ]""",
}


@pytest.fixture
def release(tmp_path):
    def release(name, count, squashed=False):
        """An installation of a release that has the first `count` scratch migrations."""
        code = tmp_path / f"code-{count}-{squashed}"
        package = code / "scratch" / "migrations"
        package.mkdir(parents=True, exist_ok=True)
        (package / "__init__.py").touch()
        (package.parent / "__init__.py").touch()
        (code / "later.py").write_text("from readygate.settings import *\nINSTALLED_APPS += ['scratch']\n")
        first = last = ("teams", "0001_initial")
        for step in list(STEPS)[:count]:
            (package / f"{step}.py").write_text(
                f"{HEADER}    dependencies = [{last}]\n    operations = {STEPS[step]}\n"
            )
            last = ("scratch", step)
        if squashed:
            replaces = [("scratch", step) for step in list(STEPS)[:2]]
            operations = f"{STEPS['0001_initial']} + {STEPS['0002_shout']}"
            (package / "0001_squashed.py").write_text(
                f"{HEADER}    replaces = {replaces}\n    dependencies = [{first}]\n    operations = {operations}\n"
            )
        return Installation(tmp_path / name, {"PYTHONPATH": str(code), "DJANGO_SETTINGS_MODULE": "later"})

    return release


def test_rows_are_loaded_as_they_were_and_then_migrated(source, release, target, tmp_path):
    old = release("old", 1)
    old.does("restore", source.backup)
    old.call("run_sql", "UPDATE scratch_note SET text = 'ours'")
    release("old", 3).does("backup", tmp_path / "old.backup")  # as after an upgrade, before migrating

    for later in (release("later", 3), release("squashed", 3, squashed=True)):
        later.does("restore", tmp_path / "old.backup")
        assert later.call("run_sql", "SELECT body FROM scratch_note ORDER BY id") == "['OURS', 'OF A TEAM']"
        later.does("manage", "migrate", "--check")


def test_a_backup_or_database_from_a_newer_release_is_refused(source, release, target, tmp_path):
    newer = release("newer", 1)
    newer.does("restore", source.backup)
    newer.does("backup", tmp_path / "newer.backup")
    assert "newer release of Readygate, with the migration 'scratch.0001" in target.refuses(
        "restore", tmp_path / "newer.backup"
    )
    assert target.holds_nothing()
    assert "newer release" in Installation(newer.data).refuses("backup", tmp_path / "lacking.backup")
