"""Which snapshot a vendor's model list, or its object for one model, says that a model id is."""

import re
from typing import Any

from formats.content.data import Record, leaves, records
from formats.content.facts import SourceFacts
from formats.content.reading import Content, Form

# Fields are chosen by name, not from one vendor's list, so that an in-house listing's `weights_revision` counts too.
IDENTITY = re.compile(
    r"(?<![a-z])(?:id|slug|alias|target|snapshot|version|revision|sha|sha256|digest|hash|fingerprint|checkpoint|root"
    r"|created|lifecycle|status|(?:releas|resolv|expir|shutdown|retire|deprecat)[a-z]*)(?![a-z])"
)


def read_listing(document: Any, model: str) -> Content | None:
    """A list of models with ids, as OpenAI, Anthropic and OpenRouter serve."""
    by_id = {record["id"]: record for record in records(document) or [] if isinstance(record.get("id"), str)}
    if not by_id:
        return None
    if model in by_id:
        target = _alias_target(by_id[model])
        return _listed(model, by_id[model], by_id.get(target, {}))
    doubt = f"{model} is not on this page of the model list, and the list has more pages."
    return Content(
        Form.MODELS, f"{model} is not listed", SourceFacts(listed=False), doubt if _has_more(document) else ""
    )


def read_single(document: Any, model: str) -> Content | None:
    """The object that a vendor serves for the one model asked for."""
    record = document.get("data", document) if isinstance(document, dict) else None
    if isinstance(record, dict) and isinstance(record.get("id"), str):
        return _listed(model, record, {})
    return None


def _has_more(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    links, total = document.get("links"), document.get("total_count")
    return bool(
        any(document.get(key) for key in ("has_more", "next", "next_page", "nextPageToken"))
        or (isinstance(links, dict) and links.get("next"))
        or (isinstance(total, int) and total > len(records(document) or []))
    )


def _alias_target(record: Record) -> str:
    target = record.get("alias_target")
    slug = target.get("slug") if isinstance(target, dict) else target
    return slug if isinstance(slug, str) else ""


def _listed(model: str, record: Record, target: Record) -> Content:
    names = (_alias_target(record), record.get("canonical_slug"), record["id"])
    resolves_to = next((name for name in names if isinstance(name, str) and name not in ("", model)), None)
    lines = [*_identity(record), *(f"target {line}" for line in _identity(target))]
    return Content(Form.MODELS, "\n".join(lines), SourceFacts(listed=True, resolves_to=resolves_to))


def _identity(record: Record) -> list[str]:
    fields = {key: value for key, value in record.items() if IDENTITY.search(_snake(key))}
    fields["alias_target"] = _alias_target(record)  # without its display name
    return sorted(f"{path}: {value}" for path, value in leaves(fields) if value != "")


def _snake(key: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
