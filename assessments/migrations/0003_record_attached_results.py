"""Turn the runs and drills that revisions hold into their systems' results. No decision changes.

It reads stored JSON directly, so that it goes on working however the application's classes change.
"""

import hashlib
import json
from datetime import datetime
from typing import Any

from django.db import migrations
from django.db.models import OuterRef

KINDS = ("benchmark", "injection", "drill")
# The notes by which version 1 said that a run had not finished.
UNFINISHED = ("has no completion line", "did not finish: ", "Unfinished. Attempts not made")


def mark_unfinished_runs(apps: Any, schema_editor: Any) -> None:
    for evidence in apps.get_model("evidence", "Evidence").objects.filter(kind__in=KINDS[:2]).iterator(20):
        reading = json.loads(evidence.reading_json)
        if any(words in note for note in reading["notes"] for words in UNFINISHED):
            reading["runs"] = [run | {"complete": False} for run in reading["runs"]]
            evidence.reading_json = json.dumps(reading)
            evidence.save(update_fields=["reading_json"])


def results_in(reading: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Each result's fingerprint and figures, as `assessments.ties.results_in` gives them."""
    kind, found = reading["kind"], []
    for position, figures in enumerate([reading] if kind == "drill" else reading["runs"]):
        outcomes: list[Any]
        if kind == "drill":
            seconds = figures["recovery_seconds"]
            outcomes = [figures["passed"], None if seconds is None else float(seconds)]
        elif kind == "injection":
            outcomes = [figures["attempts"], figures["successes"]]
        else:
            grid = reading["grids"][position]
            outcomes = sorted([task, "".join(sorted(letters))] for task, letters in grid.items())
            figures["errors"] = sum(letters.count("E") for letters in grid.values())
        name = figures["fallback"] if kind == "drill" else figures["model"]
        start = figures["ran_at"] and int(datetime.fromisoformat(figures["ran_at"]).timestamp())
        said = json.dumps([kind, (name or "").casefold(), start, outcomes])
        found.append((hashlib.sha256(said.encode()).hexdigest(), figures))
    return found


def snapshot_of(content: dict[str, Any], attachment: dict[str, Any], position: int, model: str) -> str:
    """What the revision took a run's model to be; empty if it was not known to be its own."""
    if attachment.get("stands_for") and position == (attachment.get("chosen") or 0):
        return str(attachment["stands_for"])
    resolved = attachment.get("resolved_to", "")
    if model == content["model"]:
        return resolved or (model if "snapshot" in content.get("pins", {}) else "")
    return model if model == resolved else ""


def record_attachment(apps: Any, revision: Any, content: dict[str, Any], attachment: dict[str, Any]) -> list[Any]:
    evidence = apps.get_model("evidence", "Evidence").objects.get(pk=attachment["evidence"])
    build = attachment.get("tool_set") or None
    if build:
        apps.get_model("assessments", "Build").objects.get_or_create(sha256=build)
    results = []
    for position, (fingerprint, figures) in enumerate(results_in(json.loads(evidence.reading_json))):
        model = figures.get("model") or ""
        snapshot = snapshot_of(content, attachment, position, model) if evidence.kind != "drill" else ""
        result, _ = apps.get_model("assessments", "Result").objects.get_or_create(
            system_id=revision.assessment.system_id,
            fingerprint=fingerprint,
            defaults={
                "kind": evidence.kind,
                "figures_json": json.dumps(figures),
                "evidence": evidence,
                "position": position,
                "counts_from": datetime.fromisoformat(figures["ran_at"]) if figures["ran_at"] else evidence.added_at,
                "sent_to_id": revision.assessment_id,
                "recorded_by_id": evidence.added_by_id,
                "recorded_at": evidence.added_at,
                "model": model,
                "build_id": build,
                "build_is_provisional": build is None and evidence.kind != "drill",
            },
        )
        if snapshot and not result.snapshot:
            result.snapshot, result.prices = snapshot, attachment.get("prices") or None
            result.save()
        results.append(result)
    return results


def record_results(apps: Any, schema_editor: Any) -> None:
    revisions = apps.get_model("assessments", "Revision").objects
    for revision in revisions.select_related("assessment").order_by("pk").iterator(20):
        content = json.loads(revision.frozen_json)["content"] if revision.sha256 else json.loads(revision.content_json)
        held = [(attachment, None) for attachment in content.get("attachments", [])]
        held += [(removal["attachment"], removal["by"]) for removal in content.get("removed", [])]
        for attachment, removed_by in held:
            if attachment["slot"] not in KINDS:
                continue
            results = record_attachment(apps, revision, content, attachment)
            if revision.sha256:
                revision.known_results.add(*results)
            for result in results:
                # Removing another model's run sets nothing aside.
                own = result.kind == "drill" or result.snapshot or result.model in ("", content["model"])
                if removed_by and own and result.sent_to_id == revision.assessment_id:
                    result.set_aside_by_id, result.set_aside_reason = removed_by, "Removed from the draft."
                    result.save()
    # Nor does removing one copy of a result that a working revision still holds.
    live = revisions.filter(state__in=["draft", "in_review"]).select_related("assessment")
    for revision in live.iterator(20):
        content = json.loads(revision.content_json)
        for attachment in content.get("attachments", []):
            if attachment["slot"] in KINDS:
                held_results = [result.pk for result in record_attachment(apps, revision, content, attachment)]
                still_held = apps.get_model("assessments", "Result").objects.filter(pk__in=held_results)
                still_held.update(set_aside_by=None, set_aside_reason="")
    # Due at once, so that the worker has each draft cite its system's results.
    revisions.filter(state="draft").update(
        due_at=apps.get_model("assessments", "Assessment")
        .objects.filter(pk=OuterRef("assessment"))
        .values("updated_at")[:1]
    )


class Migration(migrations.Migration):
    dependencies = [("assessments", "0002_results")]

    operations = [
        migrations.RunPython(mark_unfinished_runs, migrations.RunPython.noop),
        migrations.RunPython(record_results, migrations.RunPython.noop),
    ]
