from decimal import Decimal

import pytest
from django.utils import timezone

from assessments.models import Seal, Signature, State
from assessments.services import revisions
from evidence.models import Evidence
from fieldkit import seals
from fieldkit.errors import UserError
from ledger import keys
from ledger.models import Entry
from tests import building


def opened(revision):
    return seals.open_bundle(revision.seal.bundle_json.encode(), keys.public_keys_pem(), seals.SealedDecision)


def test_the_seal_names_the_revision_and_its_evidence_and_states_the_decision(cast):
    revision = building.decide(cast, "trial")

    statement = opened(revision)

    first, *evidence = statement.subject
    assert first == seals.Subject.of("revision.json", revision.sha256)
    assert {one.digest.sha256 for one in evidence} == set(Evidence.objects.values_list("sha256", flat=True))
    decision, frozen = statement.predicate, revision.frozen
    assert (decision.outcome, decision.independent, decision.supersedes) == ("trial", True, None)
    assert (decision.terms["budget"], decision.valid_until) == ("$200", revision.valid_until)
    assert decision.pins["pricing"].content_sha256 == frozen.content.pins["pricing"].content_sha256
    assert [(one.id, one.status) for one in decision.checks] == [(one.id, one.status) for one in frozen.results]
    assert [(one.signer, one.at) for one in decision.signatures] == [(cast.reviewer.signed_as, revision.signed_at)]
    entry = Entry.objects.get(action="decision.in_force")
    assert (decision.ledger.sequence, decision.ledger.hash) == (entry.sequence, entry.hash)


def test_the_tool_policy_is_enough_to_enforce(cast):
    assessment = building.build(cast.lead, tools=building.tools_file(amount={"type": "integer", "minimum": 1}))
    building.edit_tool(cast.lead, assessment, "issue_refund", "bound:amount_cents", maximum=Decimal(500))
    building.answer(cast.lead, assessment, "call_size_cap", "4096")
    revision = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "contain"))

    policy = opened(revision).predicate.tool_policy

    search, refund, fetch = policy.tools
    definition = revision.frozen.content.tool("issue_refund").definition
    assert (refund.fingerprint, refund.schema_text) == (definition.fingerprint, definition.schema_text)
    assert (refund.access, refund.effects, refund.withheld) == ("gated", ("moves_money",), True)
    assert refund.bounds == {"amount_cents": seals.Bound(maximum=Decimal(500))}
    assert (search.withheld, search.hosts, fetch.hosts) == (False, None, ("docs.example.com",))
    assert policy.call_size_cap == 4096


def test_only_the_last_signature_seals_and_the_seal_names_the_record_before_it(cast):
    assessment = building.start(cast.lead)
    earlier = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "wait"))
    cast.team.quorum = 2
    cast.team.save()
    revisions.start_revision(cast.lead, assessment.pk, timezone.now())

    revision = building.sign(cast.reviewer, building.submit(cast.lead, assessment, "wait"))
    assert not Seal.objects.filter(revision=revision).exists()
    decision = opened(building.sign(cast.join("Second", "reviewer"), revision)).predicate

    assert (decision.supersedes, len(decision.signatures)) == (earlier.sha256, 2)


def test_without_a_usable_key_nothing_is_signed(cast, settings, tmp_path):
    revision = building.submit(cast.lead, building.start(cast.lead), "wait")
    settings.DATA_DIR = tmp_path
    (tmp_path / keys.FILE).write_text("damaged")

    with pytest.raises(UserError, match="cannot use its signing key"):
        building.sign(cast.reviewer, revision)

    revision.refresh_from_db()
    assert (revision.state, Signature.objects.count()) == (State.IN_REVIEW, 0)
