"""Sealing a decision: the statement that anyone can check with the public key alone."""

import logging
from datetime import datetime
from decimal import Decimal

from django.conf import settings

from assessments.models import Revision, Seal
from assessments.models.frozen import Frozen
from fieldkit import seals
from fieldkit.errors import UserError
from ledger import keys
from ledger.models import Head

logger = logging.getLogger(__name__)


def seal(revision: Revision, now: datetime) -> None:
    """Call it in the last signature's transaction, just after the ledger entry that puts the decision in force."""
    statement = seals.Statement[seals.SealedDecision](subject=_subjects(revision), predicate=_decision(revision, now))
    try:
        key = keys.private_key()
    except (keys.SigningKeyError, OSError):
        logger.exception("Cannot use the signing key")
        raise UserError("Nothing was signed: the server cannot use its signing key. Tell whoever runs it.") from None
    Seal.objects.create(revision=revision, bundle_json=seals.seal(statement, key))


def signatures(revision: Revision) -> tuple[seals.SealedSignature, ...]:
    valid = revision.signatures.filter(void=False).order_by("at", "pk")
    return tuple(seals.SealedSignature.model_validate(signature, from_attributes=True) for signature in valid)


def _subjects(revision: Revision) -> tuple[seals.Subject, ...]:
    exhibits = (
        exhibit
        for attachment in revision.frozen.content.attachments
        for exhibit in (attachment, attachment.proof)
        if exhibit
    )
    names = {exhibit.sha256: exhibit.name for exhibit in exhibits if exhibit.sha256}  # a link has no bytes to hash
    evidence = (seals.Subject.of(f"evidence/{name}", sha256) for sha256, name in names.items())
    return (seals.Subject.of(seals.REVISION, revision.sha256), *evidence)


def _decision(revision: Revision, now: datetime) -> seals.SealedDecision:
    frozen, assessment = revision.frozen, revision.assessment
    # `from_attributes` copies from each object only the fields that the seal's schema has.
    return seals.SealedDecision.model_validate(
        {
            "team": frozen.team,
            "system": frozen.system_slug,
            "model": frozen.model,
            "snapshot": frozen.snapshot,
            "revision": frozen.revision,
            "url": settings.BASE_URL + revision.get_absolute_url(),
            "outcome": frozen.proposal.outcome.value,
            "independent": revision.independent,
            "terms": frozen.proposal.terms,
            "gap_owners": frozen.proposal.gap_owners,
            "signed_at": now,
            "valid_until": frozen.validity.until,
            "valid_reason": frozen.validity.reason,
            "tool_policy": _tool_policy(frozen),
            "pins": frozen.content.pins,
            "checks": frozen.results,
            "signatures": signatures(revision),
            "supersedes": frozen.supersedes or None,
            "prompts": frozen.content.prompts,
            "ledger": Head.objects.get(team_id=assessment.team_id),
        },
        from_attributes=True,
    )


def _tool_policy(frozen: Frozen) -> seals.ToolPolicy:
    withheld = set(frozen.withheld)
    cap = frozen.content.answer("call_size_cap")
    tools = (
        seals.SealedTool.of(
            tool.definition,
            withheld=tool.name in withheld,
            **tool.model_dump(include={"access", "effects", "sandboxed", "hosts", "bounds", "small_calls"}),
        )
        for tool in frozen.content.tools
    )
    return seals.ToolPolicy(tools=tuple(tools), call_size_cap=int(Decimal(cap)) if cap else None)
