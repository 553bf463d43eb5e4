import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from click.testing import CliRunner

from evidence.readers import inspect_ai
from evidence.readers.summary import summarise
from fieldkit.documents import BadFileError
from readygate.commands.read import command
from tests.evidence.readers.samples import (
    MODEL,
    harbor_job,
    harbor_trial,
    inspect_log,
    inspect_members,
    inspect_sample,
    promptfoo,
    promptfoo_row,
    reading,
    terminal_bench,
    zipped,
    zstandard_zipped,
)

STARTED = datetime(2026, 9, 3, 10, tzinfo=UTC)
SAMPLES = [inspect_sample(), inspect_sample(epoch=2, value="I"), inspect_sample(7)]


def usage(run):
    return run.spend, run.input_tokens, run.output_tokens


@pytest.mark.parametrize(
    "log",
    [inspect_log(*SAMPLES), zipped(inspect_members(*SAMPLES)), zstandard_zipped(inspect_members(*SAMPLES))],
    ids=range(3),
)
def test_an_inspect_log_reads_the_same_however_it_is_packed(log):
    found = reading(log)
    [run] = found.runs
    assert found.grids == ({"a": "PF", "7": "P"},)
    assert (run.model, run.scorer, run.ran_at, run.spend_source) == (MODEL, "match", STARTED, "client")
    assert usage(run) == (Decimal("0.3"), 300, 15)


@pytest.mark.parametrize(
    ("fields", "letter"),
    [
        *[({"value": value}, "P") for value in ("C", 1, 1.0, True, "yes", "1")],
        *[({"value": value}, "F") for value in ("I", "P", "N", 0.99, False)],
        *[({"value": value}, "E") for value in (float("nan"), None, "good", [1], 7)],
        ({"scores": None}, "E"),
        ({"error": {"message": "broke"}}, "E"),
        ({"invalidation": {"author": "lead"}}, "E"),
    ],
)
def test_only_full_marks_pass(fields, letter):
    assert reading(inspect_log(inspect_sample(**fields))).grids == ({"a": letter},)


def test_one_out_of_ten_is_no_pass():
    found = reading(inspect_log(inspect_sample(value=1), inspect_sample("b", value=10)))
    assert found.runs[0].passes == 0
    assert "do not run from 0 to 1" in found.notes[0]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_the_last_member_of_a_name_wins():
    members = [*inspect_members(inspect_sample()).items(), ("samples/a_epoch_1.json", inspect_sample(value="I"))]
    assert reading(zipped(members)).grids == ({"a": "F"},)


def test_a_log_with_long_transcripts_is_read_from_its_summaries(monkeypatch):
    monkeypatch.setattr(inspect_ai, "MAX_TRANSCRIPT_BYTES", 10)
    members = inspect_members(*SAMPLES)
    assert reading(zipped(members)).runs == reading(inspect_log(*SAMPLES)).runs
    with pytest.raises(BadFileError, match="fewer samples"):
        reading(zipped(members | {"summaries.json": SAMPLES[:1]}))


def test_an_unfinished_log_says_so():
    found = reading(inspect_log(status="cancelled"))
    assert (found.runs[0].model, found.runs[0].attempts) == (MODEL, 0)
    assert "cancelled" in found.notes[0]


def test_each_scorer_is_a_run_and_the_totals_count_an_attempt_once(tmp_path):
    both = [
        inspect_sample(task, scores={"match": {"value": "C"}, "rubric": {"value": {"tone": tone}}})
        for task, tone in (("a", 1), ("b", 0))
    ]
    assert f"{MODEL} by rubric.tone: 1 of 2" in summarise(reading(inspect_log(*both)))
    (tmp_path / "log").write_text(json.dumps(inspect_log(*both)))
    report = json.loads(CliRunner().invoke(command, [str(tmp_path / "log"), "--json"]).stdout)
    assert [(run["scorer"], run["passes"]) for run in report["runs"]] == [("match", 2), ("rubric.tone", 1)]
    assert (report["attempts"], report["passes"], report["spend"]) == (2, 1, "0.2")


def test_promptfoo_groups_repeats_by_variables_prompt_and_provider():
    rows = [
        promptfoo_row(testIdx=0),
        promptfoo_row(testIdx=1, success=False),
        promptfoo_row(prompt={"label": "Briefly: {{question}}"}),
        promptfoo_row(provider={"id": "other"}),
    ]
    found = reading(promptfoo(*rows))
    assert found.grids == ({"a": "PF", "a  #2": "P"}, {"a": "P"})
    assert [(run.model, run.ran_at) for run in found.runs] == [(MODEL, STARTED), ("other", STARTED)]
    assert usage(found.runs[0]) == (Decimal("0.3"), 30, 15)
    assert found == reading(promptfoo(*rows)["results"])
    assert "not-for-the-record" not in found.model_dump_json()


@pytest.mark.parametrize(
    ("fields", "letter"),
    [
        ({"failureReason": 2}, "E"),
        ({"failureReason": None}, "F"),
        ({"failureReason": None, "response": None, "gradingResult": None}, "E"),
        ({"gradingResult": {"componentResults": [{"metadata": {"graderError": True}}]}}, "E"),
    ],
)
def test_promptfoo_tells_an_error_from_a_failed_assertion(fields, letter):
    assert reading(promptfoo(promptfoo_row(success=False, **fields))).grids == ({"a": letter},)


@pytest.mark.parametrize(
    ("response", "attempts"),
    [({"cached": True}, 0), ({"tokenUsage": {"cached": 9}}, 0), ({"tokenUsage": {"cached": 9, "total": 20}}, 1)],
)
def test_a_cached_answer_is_no_new_attempt(response, attempts):
    found = reading(promptfoo(promptfoo_row(response=response)))
    assert (found.runs[0].attempts, len(found.notes)) == (attempts, 1 - attempts)


def test_a_harbor_job_is_read_from_the_trials_that_it_names():
    found = reading(harbor_job())
    assert found.grids == ({"fix": "PF", "add": "E"},)
    assert (found.runs[0].model, found.runs[0].local_time) == (MODEL, True)
    with pytest.raises(BadFileError, match="ran 4 trials and names only 3"):
        reading(harbor_job(completed=4))


def test_a_zip_of_a_job_counts_each_trial_once():
    trials = [harbor_trial(), harbor_trial("fix__2", 0.5), harbor_trial("add__3", exception_info={"type": "Timeout"})]
    members = {f"job/{trial['trial_name']}/result.json": trial for trial in trials}
    members["job/result.json"] = harbor_job() | {"trial_results": trials[:1]}
    members["job/fix__1/artifacts/result.json"] = harbor_trial("written-by-the-agent__4")
    members["__MACOSX/job/._result.json"] = b"\0\5"
    found = reading(zipped(members))
    assert found.grids == ({"suite/fix": "PF", "suite/add": "E"},)
    assert (found.runs[0].ran_at, found.runs[0].local_time) == (STARTED, False)
    assert usage(found.runs[0]) == (Decimal("0.3"), 300, 15)

    del members["job/fix__2/result.json"]
    partial = reading(zipped(members))
    assert (partial.grids, partial.runs[0].spend) == (found.grids, None)


def test_two_agents_on_one_model_are_two_runs():
    members = {"a/result.json": harbor_trial(), "b/result.json": harbor_trial("fix__2", agent="other")}
    assert [run.subject for run in reading(zipped(members)).runs] == [f"{MODEL} (terminus)", f"{MODEL} (other)"]


def test_terminal_bench_goes_by_is_resolved():
    found = reading(terminal_bench(("a", True), ("a", False), ("b", None)))
    assert found.grids == ({"a": "PF", "b": "E"},)
    assert (found.runs[0].model, found.runs[0].ran_at, *usage(found.runs[0])) == (None, STARTED, None, 30, 15)


def test_token_totals_stay_within_canonical_json():
    run = terminal_bench(("a", True))
    run["results"] = [run["results"][0] | {"total_input_tokens": 10**12}] * 9_100
    with pytest.raises(BadFileError, match="token counts add up"):
        reading(run)


def test_promptfoo_knows_a_task_by_its_variables_in_any_order_and_of_any_type():
    same = [{"a": "x", "b": {"c": 1, "d": [2]}}, {"b": {"d": [2], "c": 1}, "a": "x"}]
    others = [{"a": 1}, {"a": "1"}, {"a": True}, {"a": ["1"]}]
    found = reading(promptfoo(*(promptfoo_row(vars=given) for given in same + others)))
    assert list(found.grids[0].values()) == ["PP", "P", "P", "P", "P"]
