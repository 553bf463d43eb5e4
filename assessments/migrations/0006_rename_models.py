"""New names in the code. The tables and their columns stay as they are."""

from django.db import migrations, models

GATE_QUERIED_INDEX = "assessments_team_id_aa01e4_idx"


class Migration(migrations.Migration):
    dependencies = [("assessments", "0005_signature_late_news")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Reliance", "PinnedSource"),
                migrations.AlterModelTable("pinnedsource", "assessments_reliance"),
                migrations.RenameField("pinnedsource", "patience", "max_unread"),
                migrations.AlterField("pinnedsource", "max_unread", models.DurationField(db_column="patience")),
                migrations.AlterField(
                    "pinnedsource",
                    "revision",
                    models.ForeignKey("assessments.revision", models.CASCADE, related_name="pinned_sources"),
                ),
                migrations.RenameModel("Hotfix", "GateException"),
                migrations.AlterModelTable("gateexception", "assessments_hotfix"),
                migrations.AlterField(
                    "gateexception",
                    "revision",
                    models.ForeignKey("assessments.revision", models.PROTECT, related_name="exceptions"),
                ),
                migrations.RenameField("gateanswer", "hotfix", "exception"),
                migrations.AlterField(
                    "gateanswer",
                    "exception",
                    models.ForeignKey(
                        "assessments.gateexception", models.PROTECT, null=True, related_name="+", db_column="hotfix_id"
                    ),
                ),
                migrations.RemoveIndex("assessment", GATE_QUERIED_INDEX),
                migrations.RenameField("assessment", "asked", "gate_queried"),
                migrations.AlterField(
                    "assessment", "gate_queried", models.BooleanField(default=False, db_column="asked")
                ),
                migrations.AddIndex(
                    "assessment",
                    models.Index(
                        fields=["team", "gate_queried", "id", "decision_state", "outcome"], name=GATE_QUERIED_INDEX
                    ),
                ),
            ]
        )
    ]
