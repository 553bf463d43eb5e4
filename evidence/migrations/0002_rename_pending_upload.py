"""A new name in the code. The table stays as it is."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evidence", "0001_initial"), ("teams", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Arrival", "PendingUpload"),
                migrations.AlterModelTable("pendingupload", "evidence_arrival"),
                migrations.AlterField(
                    "pendingupload",
                    "team",
                    models.ForeignKey("teams.team", models.PROTECT, related_name="pending_uploads"),
                ),
            ]
        )
    ]
