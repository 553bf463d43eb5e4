import csv
import io

from assessments.models import Revision
from records.packs.controls import controls_table
from tests import building


def rows_of(decision):
    text = b"".join(controls_table([Revision.objects.get(pk=decision.pk)])).decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_a_control_leads_to_its_checks_and_their_evidence(cast):
    decision = building.decide(cast)
    [row] = [
        row
        for row in rows_of(decision)
        if (row["framework"], row["control"]) == ("NIST AI RMF 1.0", "MEASURE 2.3") and "pass rate" in row["check"]
    ]
    benchmark = decision.frozen.content.attached("benchmark")[0]
    assert (row["system"], row["result"], row["basis"]) == ("Support agent", "pass", "measured")
    assert (row["evidence_sha256"], row["fit"]) == (benchmark.sha256, "close")


def test_every_row_says_that_it_is_no_claim_of_compliance(cast):
    assert {row["mapping"] for row in rows_of(building.decide(cast))} == {"Model-labelled, and no claim of compliance"}


def test_a_waived_check_is_not_shown_as_passed(cast):
    assessment = building.build(cast.lead, injection=None)
    building.waive(cast.lead, assessment, "injection_rate")
    rows = rows_of(building.sign(cast.reviewer, building.submit(cast.lead, assessment)))
    assert "waived" in {row["result"] for row in rows if row["control"] == "LLM01"}


def test_a_systems_name_is_no_formula(cast):
    assert {row["system"] for row in rows_of(building.decide(cast, system="=1+1"))} == {"'=1+1"}
