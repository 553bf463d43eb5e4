import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("watches", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReadGap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_read_at", models.DateTimeField()),
                ("next_read_at", models.DateTimeField()),
                ("swept", models.BooleanField(db_index=True, default=False)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="read_gaps", to="watches.source"
                    ),
                ),
            ],
        ),
    ]
