from decimal import Decimal

import pytest

from fieldkit.documents import BadFileError
from tests.evidence.readers.samples import MODEL, harbor_job, harbor_trial, reading, zipped


def job(*names, dataset="adhoc", **stats):
    """A finished job whose trials all passed."""
    evals = {f"terminus__{MODEL}__{dataset}": {"reward_stats": {"reward": {"1.0": list(names)}}}}
    usage = {"n_input_tokens": 300, "n_output_tokens": 15, "cost_usd": 0.3}
    stats = {"n_completed_trials": len(names), "evals": evals} | usage | stats
    return {"n_total_trials": stats["n_completed_trials"], "stats": stats}


def begun(name):
    return {f"job/{name}/config.json": {"trial_name": name}, f"job/{name}/trial.log": b""}


def test_a_jobs_total_is_the_spend_if_no_trial_errored():
    found = reading(job("fix__1", "fix__2"))
    run = found.runs[0]
    assert (run.spend, run.input_tokens, run.output_tokens) == (Decimal("0.3"), 300, 15)
    assert "the job's total" in found.notes[0]


def test_a_jobs_total_may_skip_the_cost_of_an_errored_trial():
    found = reading(harbor_job())
    assert (found.runs[0].spend, found.runs[0].input_tokens) == (None, None)
    assert "spend is unknown. Add a zip" in found.notes[0]


@pytest.mark.parametrize("trials", [{}, {"fix__1/result.json": harbor_trial()}])
def test_retries_are_noted_and_make_the_spend_unknown(trials):
    found = reading(zipped({"result.json": job("fix__1", n_retries=2)} | trials))
    assert (found.runs[0].passes, found.runs[0].spend) == (1, None)
    assert "2 attempts that Harbor retried" in found.notes[0]


def test_trials_without_their_job_say_what_to_add():
    found = reading(harbor_trial())
    assert found.runs[0].complete
    assert "zip of the job's whole folder" in found.notes[0]


def test_a_cancelled_trial_is_unfinished_without_its_job():
    assert not reading(harbor_trial(exception_info={"exception_type": "CancelledError"})).runs[0].complete


@pytest.mark.parametrize("artifact", [b"not JSON", harbor_trial("written-by-the-agent__3")])
def test_a_trial_that_left_no_result_is_unfinished_whatever_its_agent_wrote(artifact):
    members = begun("fix__1") | {"job/fix__1/result.json": harbor_trial()}
    assert reading(zipped(members)).runs[0].complete
    found = reading(zipped(members | begun("add__2") | {"job/add__2/artifacts/result.json": artifact}))
    assert (found.grids, found.runs[0].complete) == (({"suite/fix": "P"},), False)


def test_one_jobs_trials_do_not_stand_in_for_those_that_another_leaves_unnamed():
    members = {"a/result.json": job("fix__1", "fix__2"), "b/result.json": job("add__3", n_completed_trials=2)}
    with pytest.raises(BadFileError, match="ran 2 trials and names only 1"):
        reading(zipped(members))
    members["b/add__4/result.json"] = harbor_trial("add__4", verifier_result=None)
    assert reading(zipped(members)).grids == ({"suite/add": "EP", "fix": "PP"},)


def test_tasks_of_one_name_in_two_datasets_are_two_tasks():
    evals = job("7__1", "add__2", dataset="sums")["stats"]["evals"] | job("7__3", dataset="maps")["stats"]["evals"]
    assert reading(job(evals=evals, n_completed_trials=3)).grids == ({"sums/7": "P", "add": "P", "maps/7": "P"},)


def test_a_datasets_name_is_no_part_of_the_models():
    assert reading(job("fix__1", dataset="2026-09-03__10-00-00")).runs[0].model == MODEL


def test_task_names_that_may_have_been_cut_are_noted():
    assert "32 characters" in reading(job("x" * 32 + "__1", "x" * 32 + "__2", cost_usd=None)).notes[0]


@pytest.mark.parametrize(("effort", "noted"), [("low", True), ("high", False)])
def test_two_settings_of_one_agent_are_noted_and_never_quoted(effort, noted):
    members = {
        f"{name}/result.json": harbor_trial(name, config={"trial_name": name, "agent": {"kwargs": {"effort": value}}})
        for name, value in (("fix__1", "high"), ("fix__2", effort))
    }
    notes = " ".join(reading(zipped(members)).notes)
    assert ("different settings" in notes, "high" in notes) == (noted, False)
