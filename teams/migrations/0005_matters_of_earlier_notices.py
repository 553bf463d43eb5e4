import re

from django.apps.registry import Apps
from django.db import migrations

# The kind of news, then patterns for a notice's path and text. The path's group is the page that it is about.
KINDS = [
    ("revision.submitted", r"(/assessments/\d+/)revisions/\d+/", ""),
    ("exception.asked", r"(/assessments/\d+/)gate/", r" asks for a \d+-hour exception "),
    ("revision.returned", r"(/assessments/\d+/)", r" is back in draft\."),
    ("decision.reopened", r"(/assessments/\d+/)", r" re-opened\."),
    ("decision.expiring", r"(/assessments/\d+/)", r" is valid until "),
    ("source.unreadable", r"(/sources/\d+/)", r" cannot be read\."),
]


def add_matters(apps: Apps, schema_editor: object) -> None:
    matters = apps.get_model("teams", "Matter").objects
    for notice in apps.get_model("teams", "Notice").objects.filter(read_at=None):
        for kind, path, text in KINDS:
            if (page := re.fullmatch(path, notice.path)) and re.search(text, notice.text):
                matters.create(notice=notice, key=f"{kind} {page[1]}")
                break


class Migration(migrations.Migration):
    dependencies = [("teams", "0004_matter")]

    operations = [migrations.RunPython(add_matters, migrations.RunPython.noop)]
