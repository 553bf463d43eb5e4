import pytest

from tests.evidence.readers.samples import reading, terminal_bench


@pytest.mark.parametrize(
    ("resolved", "fields", "letter", "note"),
    [
        (True, {"failure_mode": "unset", "parser_results": {"test_a": "passed"}}, "P", ""),
        (True, {"parser_results": {}}, "E", "Counted as errored"),
        (True, {"failure_mode": "unknown_agent_error"}, "E", "Counted as errored"),
        (False, {"failure_mode": "agent_installation_failed"}, "E", ""),
        (True, {"failure_mode": "agent_timeout"}, "P", "Counted as passed"),
        (False, {"failure_mode": "agent_timeout"}, "F", ""),
    ],
)
def test_a_verdict_counts_only_if_tests_ran_and_nothing_broke(resolved, fields, letter, note):
    run = terminal_bench(("a", resolved))
    run["results"][0] |= fields
    found = reading(run)
    assert (found.grids, "".join(found.notes).partition(":")[0]) == (({"a": letter},), note)


def test_one_trial_says_where_its_run_is():
    assert "whole run" in reading(terminal_bench(("a", True))["results"][0]).notes[0]
