"""Asking the gate, and the steps that its tests share. Everything happens at `NOW` unless a test says otherwise."""

from assessments.models import Revision
from assessments.services import bad_news, gate, gate_exceptions, revisions, revocations, validity
from evidence.readers.registry import read
from fieldkit.builds import prompt_hash
from tests import building
from tests.assessments.story import NOW
from tests.vendor import MODEL

SIX_OF_NINE = ("PPF", "PPF", "PPF")
WIDER = building.AMOUNT | {"maximum": 900_000}


def ask(cast, now=NOW, *, model=MODEL, tools=None, prompts=None, stage="production"):
    """ "yes", or the reasons for a no."""
    listed = read(building.as_file(tools or building.tools_file()), "tools.json")
    hashes = {path: prompt_hash(text) for path, text in (prompts or {}).items()}
    answer = gate.ask(
        cast.team.pk, "A pipeline", gate.GateRequest("support-agent", model, stage, listed, "", hashes), now
    )
    return "yes" if answer.allowed else " ".join(answer.reasons)


def send(cast, assessment, body, now=NOW, name=None):
    """Record a result from a file in one of Readygate's formats."""
    kind = body["format"].removeprefix("readygate-").removesuffix("/1")
    return building.attach(cast.lead, assessment, kind, body, now, name)


def revise(cast, assessment, now=NOW):
    return revisions.start_revision(cast.lead, assessment.pk, now)


def renew(cast, assessment, now=NOW):
    """The next revision, in review."""
    revise(cast, assessment, now)
    return building.submit(cast.lead, assessment, "deploy", now)


def widen_refunds(cast, assessment, now=NOW):
    """Give the draft another build: `issue_refund` takes larger amounts."""
    building.import_tools(cast.lead, assessment, building.tools_file(WIDER), now)
    for part, values in building.TOOLS["issue_refund"].items():
        building.edit_tool(cast.lead, assessment, "issue_refund", part, now, **values)


def shown_to_reviewers(revision):
    revision = Revision.objects.get(pk=revision.pk)
    news = [*revision.frozen.bad_news, *bad_news.since_submission(revision)]
    return " ".join(f"{item.title}. {item.text}" for item in news)


def grant(cast, assessment, now=NOW, hours=24, signer=None):
    request = gate_exceptions.request_exception(cast.lead, assessment.pk, "A refund bug is losing money.", hours, now)
    state = validity.load_standing(building.fresh(assessment).decision, now).gate
    return gate_exceptions.sign_exception(
        signer or cast.reviewer, assessment.pk, gate_exceptions.signing_etag(request, state), now
    )


def revoke(member, assessment, now=NOW, **options):
    revocations.revoke(
        member, assessment.pk, building.fresh(assessment).decision.sha256, "It leaked data.", now, **options
    )
