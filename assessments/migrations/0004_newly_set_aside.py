from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0003_record_attached_results"),
    ]

    operations = [
        migrations.AddField(
            model_name="assessment",
            name="newly_set_aside",
            field=models.ManyToManyField(related_name="+", to="assessments.result"),
        ),
    ]
