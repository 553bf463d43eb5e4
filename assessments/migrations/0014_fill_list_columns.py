"""Fill the list columns from the revisions and the gate's log."""

import json
from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import Coalesce


def fill(apps: Any, schema_editor: Any) -> None:
    assessments, revisions, systems, answers = (
        apps.get_model("assessments", name).objects for name in ("Assessment", "Revision", "System", "GateAnswer")
    )
    valid_until = revisions.filter(pk=OuterRef("decision")).values("valid_until")
    assessments.filter(decision_state="in_force").update(ends_on=Subquery(valid_until))
    submitted_at = revisions.filter(pk=OuterRef("working")).values("submitted_at")
    assessments.filter(working_state="in_review").update(review_since=Subquery(submitted_at))

    standing = revisions.filter(state__in=["in_force", "reopened"]).values_list("assessment", "frozen_json")
    for assessment_id, frozen_json in standing.iterator():
        if answer := json.loads(frozen_json)["content"].get("answers", {}).get("fallback"):
            assessments.filter(pk=assessment_id).update(fallback=answer["value"][:500])

    yeses = answers.filter(assessment__system=OuterRef("pk"), allowed=True, stage="production").order_by("-at", "-pk")
    systems.update(shipped_model=Coalesce(Subquery(yeses.values("assessment__model")[:1]), Value("")))


class Migration(migrations.Migration):
    dependencies = [("assessments", "0013_list_columns")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
