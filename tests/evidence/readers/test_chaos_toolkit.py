from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.evidence.readers.samples import chaos, chaos_step, reading

MET, UNMET = {"steady_state_met": True}, {"steady_state_met": False}


def test_recovery_is_the_span_of_the_rollbacks_and_is_not_measured():
    drill = reading(chaos(rollbacks=[chaos_step(), chaos_step("http", 204, end="2026-09-03T10:00:40.5")]))
    assert (drill.passed, drill.recovery_seconds, drill.recovery_measured) == (True, Decimal("30.5"), False)
    assert drill.ran_at == datetime(2026, 9, 3, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"status": "aborted"}, "did not complete"),
        ({"deviated": True}, "deviated"),
        ({"steady_states": {"before": UNMET, "after": MET}}, "not met before"),
        ({"steady_states": {"before": MET, "after": None}}, "not checked after"),
        ({"steady_states": {"before": MET, "after": MET, "during": [UNMET]}}, "deviated"),
        ({"experiment": {"dry": "activities"}}, "dry run"),
        ({"experiment": {"rollbacks": [{}, {}]}}, "Not every rollback"),
        ({"run": [chaos_step(status="failed")]}, "The action “restore” failed"),
        ({"rollbacks": []}, "No rollback ran"),
        ({"rollbacks": [chaos_step(code=1)]}, "status 1"),
        ({"rollbacks": [chaos_step(code=200)]}, "status 200"),
        ({"rollbacks": [chaos_step("http", 503)]}, "status 503"),
        ({"rollbacks": [chaos_step(output=None)]}, "did not run"),
        ({"rollbacks": [chaos_step("python", status="failed")]}, "failed"),
    ],
)
def test_a_completed_experiment_can_still_be_a_failed_drill(fields, reason):
    drill = reading(chaos(**fields))
    assert not drill.passed
    assert reason in drill.notes[0]
