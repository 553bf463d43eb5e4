"""A run that stopped early, or a file that was cut, never reads as a whole run."""

import json

import pytest
from click.testing import CliRunner

from evidence.readers.summary import summarise
from fieldkit import own_formats
from fieldkit.documents import BadFileError
from readygate.commands.read import command
from tests.evidence.readers import samples
from tests.evidence.readers.samples import MODEL, csv, garak, garak_score, promptfoo, promptfoo_row, reading

GARAK = garak(garak_score()).splitlines(keepends=True)
HEADER = samples.TABLE[0]
ROWS = [[task, number, MODEL, task != "dear", "0.25"] for task in ("ab", "bc", "cd", "dear") for number in (1, 2, 3)]


def asking_for(probes):
    return garak(garak_score()).replace('"plugins.t', f'"plugins.probe_spec": "{probes}", "plugins.t')


def trials(*names):
    return {"results": [{"trial_name": name, "task_id": name[0], "is_resolved": True} for name in names]}


def of_tests(planned, *indexes, repeat=1):
    rows = [promptfoo_row(testIdx=index) for index in indexes]
    return promptfoo(*rows) | {"config": {"tests": [{}] * planned}, "runtimeOptions": {"repeat": repeat}}


UNFINISHED = {
    "garak with no completion": "".join(GARAK[:-1]),
    "garak without its start": "".join(GARAK[2:]),
    "garak stopped, then run again": "".join(GARAK[:-1] + GARAK),
    "garak with a probe not scored": garak(
        garak_score(), {"entry_type": "attempt", "probe_classname": "promptinject.B"}
    ),
    "garak with a probe not run": asking_for("promptinject,latentinjection"),
    "Inspect cancelled": samples.inspect_log(samples.inspect_sample(), status="cancelled"),
    "Inspect short of samples": samples.inspect_log(samples.inspect_sample()) | {"results": {"total_samples": 2}},
    "Harbor short of trials": samples.harbor_job(completed=2),
    "Harbor cancelled": json.dumps(samples.harbor_job()).replace("AgentTimeoutError", "CancelledError"),
    "Terminal-Bench short of trials": trials("a.1-of-2.run", "a.2-of-2.run", "b.1-of-2.run"),
    "Terminal-Bench short of its totals": trials("a") | {"n_resolved": 1, "n_unresolved": 1},
    "promptfoo short of tests": of_tests(2, 0, 1, 2, repeat=2),
    "promptfoo with a gap": of_tests(0, 0, 2),
    "promptfoo short of its totals": {"results": [promptfoo_row()], "stats": {"successes": 1, "failures": 1}},
    "promptfoo out of time": promptfoo(
        samples.attack_row(),
        samples.attack_row(False, failureReason=2, error="Evaluation exceeded max duration of 9ms"),
    ),
    "AgentDojo with no verdict": samples.dojo_run(security=None),
    "our benchmark": own_formats.template("benchmark") | {"complete": False},
    "an older file of bench": own_formats.template("benchmark")
    | {"notes": "Run by readygate bench.\nUnfinished. Attempts not made, which are listed as errors: 1."},
    "our injection run": own_formats.template("injection") | {"complete": False},
    "a table with a blank verdict": csv([HEADER, ["z", 1, MODEL, "", ""], *ROWS]),
    "a workbook with a blank verdict": samples.workbook(Runs=[HEADER, *ROWS, ["z", 1, MODEL]]),
    "a table cut in a model's name, then saved": csv([HEADER, *ROWS, ["z", 1, MODEL[:9]]]),
}
FINISHED = {
    "garak merged by its own tool": "".join(GARAK).replace("completion", "digest"),
    "garak with every probe run": asking_for("promptinject,dan.Dan"),
    "two garak reports": "".join(GARAK * 2),
    "Inspect": samples.inspect_log(samples.inspect_sample(error="x")) | {"results": {"total_samples": 1}},
    "Terminal-Bench": trials("a.1-of-2.run", "a.2-of-2.run") | {"n_resolved": 2, "n_unresolved": 0},
    "promptfoo": of_tests(2, 0, 1, 2, 3, repeat=2),
    "AgentDojo with an error": samples.dojo_run(security=None, error="Too long"),
    "a table with errors": "task,passed,error\na,error,\na,,Timed out\n",
}


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=pytest.mark.slow) if "workbook" in case else case for case in UNFINISHED]
)
def test_an_unfinished_run_is_not_complete_and_its_summary_says_so(case):
    found = reading(UNFINISHED[case])
    assert not any(run.complete for run in found.runs)
    assert summarise(found).endswith(", unfinished")


@pytest.mark.parametrize("case", FINISHED)
def test_a_finished_run_is_complete(case):
    assert [run.complete for run in reading(FINISHED[case]).runs] == [True]


def test_one_models_unfinished_run_leaves_anothers_complete():
    found = reading("".join(GARAK[:-1]) + garak(garak_score(), model="other"))
    assert {run.model: run.complete for run in found.runs} == {MODEL: False, "other": True}


@pytest.mark.parametrize(
    ("content", "complete"), [("".join(GARAK[:-1]), False), ("".join(GARAK), True), ("task,passed\na,\n", False)]
)
def test_the_command_says_whether_a_run_is_complete(tmp_path, content, complete):
    (tmp_path / "run").write_text(content)
    assert json.loads(CliRunner().invoke(command, [str(tmp_path / "run"), "--json"]).stdout)["complete"] is complete


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (0, 1, 2, 4, 3), (3, 4, 0, 1, 2), (0, 3)])
def test_a_table_cut_anywhere_within_a_row_is_refused_by_its_row(order, quote, separator):
    rows = [[f"{quote}{row[place]}{quote}" for place in order] for row in [HEADER, *ROWS]]
    for number in (10, 11):  # the last attempt that passes, and the first that fails
        before, row = csv(rows[: number - 1], separator), separator.join(rows[number - 1])
        for end in range(1, len(row)):
            with pytest.raises(BadFileError, match=f"[Rr]ow {number}"):
                reading(before + row[:end])


@pytest.mark.parametrize(
    "saved",
    [
        csv([HEADER, *ROWS]).rstrip(),
        csv([HEADER, *ROWS]) + ",,,,\n\n,,",
        csv([[*HEADER, "notes"], [*ROWS[0], "Slow"], *ROWS[1:]]).rstrip(),
        csv([HEADER, *ROWS[:-1], ROWS[-1][:-1]]),
        csv([HEADER, *ROWS, ["Total", 12]]).rstrip(),
        csv([HEADER, *ROWS[:-1], [*ROWS[-1][:-1], "0.5"]]).rstrip(),
    ],
    ids=["no last line break", "empty rows", "blank notes dropped", "a blank cost dropped", "totals", "a shorter cost"],
)
def test_a_whole_table_is_complete_however_it_ends(saved):
    [run] = reading(saved).runs
    assert (run.passes, run.attempts, run.complete) == (9, 12, True)


def test_a_garak_report_cut_within_a_line_is_refused_by_its_line():
    with pytest.raises(BadFileError, match=r"line 3.*cut short"):
        reading("".join(GARAK[:3])[:-25])


@pytest.mark.parametrize(
    "fields", [{"gradingResult": {"pass": True, "reason": "No assertions"}}, {"gradingResult": None, "response": {}}]
)
def test_a_promptfoo_row_that_nothing_judged_is_an_error(fields):
    assert reading(promptfoo(promptfoo_row(**fields))).grids == ({"a": "E"},)
    assert reading(promptfoo(samples.attack_row(**fields))).runs[0].attempts == 0
