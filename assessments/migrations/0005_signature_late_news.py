from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0004_newly_set_aside"),
    ]

    operations = [
        migrations.AddField(
            model_name="signature",
            name="late_news",
            field=models.JSONField(default=list),
        ),
    ]
