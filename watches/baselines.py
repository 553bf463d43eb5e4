"""Keeping an upgrade from looking like a change.

A stored copy is always read again by today's rules. But an earlier release watched less, so a page's banner or a
list's field may have moved since its copy without making a version. What the first read after the upgrade says of
those is kept in `Source.baseline`, and stands in for the copy until the source's next version.
"""

import hashlib
from dataclasses import replace

from boundary import files
from ledger import erasures
from watches import versions
from watches.checker import Observation
from watches.extract import clocks, model_fields
from watches.extract.banners import differ_only_in_banners
from watches.extract.extraction import DocumentForm, Extraction
from watches.extract.extractors import PROSE_FORMS
from watches.extract.pricing_pages.rows import GENERAL
from watches.extract.words import words
from watches.models import Source


def applies(source: Source) -> bool:
    return bool(source.baseline.get("version") == source.current_id)


def settle(source: Source, unchanged: Observation) -> Observation:
    """If the first read after the upgrade agrees with the stored copy, no baseline is needed."""
    if source.baseline.keys() == {"version"} and "known_sha256" in unchanged.updates:
        return replace(unchanged, updates={"baseline": {}} | unchanged.updates)
    return unchanged


def compare_list(
    source: Source, seen: Observation, content: Extraction, known: Extraction, moved: set[str]
) -> Observation:
    """`seen`, without its change if each path that has `moved` from the `known` copy is as the baseline has it."""
    fields = clocks.fields_of(content)
    drift = source.baseline.get("fields")
    if drift is None:
        had_target = any(path.startswith("target ") for path in clocks.fields_of(known))
        drift = {path: fields.get(path) for path in moved if not _was_watched(path, had_target=had_target)}
    if moved - drift.keys() or any(fields.get(path) != values for path, values in drift.items()):
        return seen
    return Observation(updates=seen.updates | {"baseline": {"version": source.current_id, "fields": drift}})


def _was_watched(path: str, *, had_target: bool) -> bool:
    """Only the fields that name a snapshot were, and only on the first page, where an alias's target may not be."""
    is_unseen = path.startswith("target ") and not had_target
    return not is_unseen and model_fields.is_identity(path.removeprefix("target ").partition(".")[0])


def compare_document(source: Source, seen: Observation) -> Observation:
    """`seen`, without its change if the document says what the baseline does, or is fit to be the baseline."""
    if not (applies(source) and seen.change and seen.change.form in (*PROSE_FORMS, DocumentForm.ROWS)):
        return seen
    if "sha256" in source.baseline:
        is_same = source.baseline["sha256"] == seen.change.sha256
    else:
        is_same = _was_the_same(source, seen.change, seen.raw or b"")
    baseline = {"version": source.current_id, "sha256": seen.change.sha256}
    return Observation(updates=seen.updates | {"baseline": baseline}) if is_same else seen


def _was_the_same(source: Source, content: Extraction, raw: bytes) -> bool:
    """Whether the earlier release took these very bytes for no change, or watched nothing that differs."""
    known = versions.content_of(source.latest, source.scope)
    if content.facts != known.facts:
        return False
    if content.form == DocumentForm.ROWS and _without_general_terms(content) == _without_general_terms(known):
        return True
    if hashlib.sha256(raw).hexdigest() == source.known_sha256:
        return True
    if source.selector or not raw.lstrip().startswith(b"<") or erasures.find(source.team_id, source.latest.raw_sha256):
        return False
    with files.open_stored(source.latest.raw_sha256) as file:
        return differ_only_in_banners(file.read(), raw)


def _without_general_terms(content: Extraction) -> list[str]:
    return words("\n".join(line for line in content.text.splitlines() if not line.startswith(GENERAL)))
