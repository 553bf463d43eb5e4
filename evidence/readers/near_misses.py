"""Files that lie beside the one that Readygate reads. Each is kept unread, with what it is and what to add instead."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from fieldkit.documents import Plain
from fieldkit.files.incoming import IncomingFile

PROMPTFOO = "what promptfoo eval --output results.json writes"
GARAK = "the run's report.jsonl"
DEEPEVAL = ".deepeval/.latest_run_full.json or .latest_test_run.json, or a file from DEEPEVAL_RESULTS_FOLDER"
INSPECT = "the run's .eval log"
HARBOR = "a zip of the job's folder, or its result.json"
JUNIT = "the same run as JUnit XML"
TOOLS = "the tools as the model is sent them, each with its JSON Schema"
TABLE = "a table with the columns task and passed"
# Prose and source code quote other files.
DATA_SUFFIXES = {
    *("", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".xml", ".trx", ".csv", ".txt", ".log", ".tap", ".lock"),
}
LISTED = r'^providers:|"providers"\s*:\s*\['
PAGE_SUFFIXES = {".html", ".htm"}


class NearMiss(NamedTuple):
    description: str
    wanted: str
    patterns: tuple[str, ...]  # all must be near the file's start


def _key(names: str) -> str:
    """One of the keys, in JSON or YAML."""
    either = "|".join(names.split())
    return rf'"(?:{either})"\s{{0,9}}:|^[ -]{{0,40}}(?:{either}):'


def _title(words: str) -> str:
    return rf"(?i)<title>[^<]{{0,100}}(?:{words})"


def _root(names: str) -> str:
    return rf"\A(?:<[?!][^>]{{0,2000}}>\s{{0,99}}){{0,9}}<(?:{'|'.join(names.split())})[\s>]"


# The first to match is given.
PAGES = (
    NearMiss("garak's HTML report", GARAK, (_title("garak"),)),
    NearMiss("promptfoo's HTML report", PROMPTFOO, (_title("promptfoo|Table Output") + '|aria-label="Promptfoo"',)),
    NearMiss("DeepEval's HTML report", DEEPEVAL, ("DeepEval Evaluation Results",)),
    NearMiss("Inspect's log viewer", INSPECT, (_title("Inspect View"),)),
    NearMiss("pytest's HTML report", "what pytest --junitxml=report.xml writes", (r"pytest-html|id=\"head-title\"",)),
    NearMiss("Gradle's HTML report", "the XML in build/test-results", (_title("Test results - "),)),
    NearMiss("a test report in HTML", JUNIT, (_title("(?:test|allure|surefire|mochawesome) (?:report|results)"),)),
)
DATA = (
    NearMiss("promptfoo's output as YAML", PROMPTFOO, (r"^evalId:", r"^results:")),
    NearMiss("promptfoo's output as XML", PROMPTFOO, (_root("promptfoo"),)),
    NearMiss("promptfoo's output as a table", PROMPTFOO, (r'(?:^|,)"?\[(?:PASS|FAIL|ERROR)\]', r"\A[^\n]*,\"?\[")),
    NearMiss("promptfoo's output as a table", PROMPTFOO, (r"\A[^\n]*,Status,Score,Named Scores",)),
    NearMiss("promptfoo's configuration", PROMPTFOO, (r"promptfoo\.dev/config-schema",)),
    NearMiss("promptfoo's configuration", PROMPTFOO, (_key("providers targets"), _key("redteam defaultTest assert"))),
    NearMiss("promptfoo's configuration", PROMPTFOO, (_key("providers"), _key("prompts"), _key("tests"), LISTED)),
    NearMiss("promptfoo's list of tests", PROMPTFOO, (r"\A[^\n]*\b__expected|^- vars:|^  assert:\s",)),
    NearMiss("garak's configuration", GARAK, (_key("plugins"), _key("probe_spec probes generators target_type"))),
    NearMiss("garak's configuration", GARAK, (_key("run"), _key("generations"), r"\bprobes\.[a-z]")),
    NearMiss("garak's log", GARAK, (r"^\d{4}-[\d :,-]{9,30} [A-Z]+ +(?:invoked|probe init: <garak)", "garak")),
    NearMiss("garak's export to AVID", GARAK, (r'"data_type"\s*:\s*"AVID"',)),
    NearMiss("DeepEval's cache of metrics", DEEPEVAL, (_key("test_cases_lookup_map"),)),
    NearMiss(
        "a link to a DeepEval run", "the run that it saves with DEEPEVAL_RESULTS_FOLDER set", (_key("testRunLink"),)
    ),
    NearMiss("DeepEval's telemetry file", DEEPEVAL, (r"^DEEPEVAL_(?:ID|STATUS)=",)),
    NearMiss("a DeepEval dataset", DEEPEVAL, (r"\A\[", _key("expected_output"), _key("source_file"))),
    NearMiss("Inspect's list of an eval set's tasks", INSPECT, (_key("eval_set_id"), _key("tasks"))),
    NearMiss(
        "a Harbor job's configuration", "its result.json", (_key("jobs_dir trials_dir"), _key("agents? job_name"))
    ),
    NearMiss("Harbor's lock file", HARBOR, (_key("schema_version"), _key("digest"), _key("timeout_multiplier"))),
    NearMiss("an agent's trajectory in Harbor's format", HARBOR, (r'"schema_version"\s*:\s*"ATIF-',)),
    NearMiss("a Terminal-Bench run's lock file", "its results.json", (_key("lockfile_version"), _key("run_config"))),
    NearMiss("a Terminal-Bench run's metadata", "its results.json", (_key("n_concurrent_trials"), _key("run_id"))),
    NearMiss(
        "a Chaos Toolkit experiment",
        "the journal.json that chaos run writes",
        (_key("steady-state-hypothesis"), _key("method")),
    ),
    NearMiss("lm-evaluation-harness's summary", TABLE, (_key("results"), r'"[\w-]{1,40},none"\s*:')),
    NearMiss("a SWE-bench report", TABLE, (_key("resolved_instances"), _key("total_instances"))),
    NearMiss("a test report in another XML format", JUNIT, (_root("TestRun test-run assemblies testng-results"),)),
    NearMiss("a coverage report", JUNIT, (_root("coverage") + r"|-//JACOCO//",)),
    NearMiss("a test report in JSON", JUNIT, (_key("numFailedTests numFailedTestSuites"),)),
    NearMiss("a test report in JSON", JUNIT, (_key("exitcode"), _key("nodeid"))),
    NearMiss("the output of go test -json", JUNIT, (r'\A\{"Time":[^\n]{0,99}"Action":',)),
    NearMiss("a test report in TAP", JUNIT, (r"\ATAP version \d",)),
    NearMiss(
        "a list of MCP servers",
        "what readygate tools prints, once readygate.toml names this file as mcp",
        (_key("mcpServers") + r'|\A\{\s*"servers"\s*:\s*\{',),
    ),
    NearMiss("an MCP server's greeting", "its reply to tools/list", (_key("protocolVersion"), _key("serverInfo"))),
    NearMiss("an OpenAPI document", TOOLS, (r"""^ *\{?"?(?:openapi|swagger)"?: *["']?\d""",)),
    NearMiss("Readygate's configuration", "what readygate tools prints", (r"^system ?=", r"^\[\[models\]\]")),
    NearMiss("a model's calls to tools", TOOLS, (_key("tool_calls"), _key("choices"))),
    NearMiss(
        "a list of tools in a format that is not read",
        TOOLS,
        (r'^tools:|\A\{\s*"tools"\s*:', _key("description name class")),
    ),
)


def read(file: IncomingFile) -> Plain | None:
    suffix = PurePosixPath(file.name).suffix.lower()
    is_page = suffix in PAGE_SUFFIXES or file.head[:15].lower().startswith(("<!doctype html", "<html"))
    for miss in PAGES if is_page else DATA if suffix in DATA_SUFFIXES else ():
        if all(re.search(pattern, file.head, re.MULTILINE) for pattern in miss.patterns):
            return Plain(cause=f"it looks like {miss.description}. For a reading, add {miss.wanted}")
    return None
