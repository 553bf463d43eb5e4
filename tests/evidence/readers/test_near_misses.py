import re

import pytest

from fieldkit.documents import BadFileError, Plain
from tests.evidence.readers.samples import reading

CASES = {
    "promptfooconfig.yaml": ("prompts: [a]\nproviders: [echo]\ntests: t.csv\n", "promptfoo's configuration.*--output"),
    "results.yaml": ("evalId: e\nresults:\n  version: 3\n", "promptfoo's output as YAML.*results.json"),
    "results.xml": ("<promptfoo><evalId>e</evalId></promptfoo>", "promptfoo's output as XML"),
    "results.csv": ('question,[echo] prompt\nHi,"[FAIL] Hello"\n', "promptfoo's output as a table"),
    "run.report.html": ("<!doctype html><title>garak report</title>", "garak's HTML report.*report.jsonl"),
    "scan.yaml": ("plugins:\n  probe_spec: promptinject\n", "garak's configuration"),
    ".deepeval-cache.json": ({"test_cases_lookup_map": {}}, "DeepEval's cache.*latest_test_run"),
    ".latest_test_run.json": ({"testRunLink": "https://example.com/1"}, "link to a DeepEval run"),
    "lock.json": ({"schema_version": 2, "task": {"digest": "0"}, "timeout_multiplier": 1}, "Harbor's lock.*zip"),
    "trajectory.json": ({"schema_version": "ATIF-v1.6", "steps": []}, "trajectory.*result.json"),
    "tb.lock": ('{"lockfile_version": "1.0", "run_config": {}}', "Terminal-Bench run's lock.*results.json"),
    "index.html": ("<html><title>Test results - Test Summary</title>", "Gradle's HTML report.*test-results"),
    "run.trx": ('<?xml version="1.0"?>\n<TestRun id="1"/>', "another XML format.*JUnit XML"),
    "jest.json": ({"numFailedTests": 1}, "test report in JSON.*JUnit XML"),
    ".mcp.json": ({"mcpServers": {"shop": {"command": "shop"}}}, "MCP servers.*readygate tools"),
    "experiment.json": ({"steady-state-hypothesis": {}, "method": []}, "Chaos Toolkit experiment.*journal"),
    "openapi.yaml": ("openapi: 3.1.0\ninfo: {}\n", "OpenAPI document.*JSON Schema"),
    "tools.yaml": ("tools:\n  find:\n    description: Find.\n    parameters:\n    - name: id\n", "tools.*JSON Schema"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_near_miss_says_what_it_is_and_what_to_add(name):
    content, cause = CASES[name]
    assert re.search(cause, reading(content, name).cause)


def test_a_document_that_quotes_a_configuration_is_no_near_miss():
    assert reading(CASES["promptfooconfig.yaml"][0], "README.md") == Plain()


def test_a_near_miss_with_a_value_on_each_line_is_named_though_refused_as_json():
    with pytest.raises(BadFileError, match=r"line 2.*go test -json.*JUnit XML"):
        reading('{"Time":"2026-09-03T10:00:00Z","Action":"run"}\n' * 2, "tests.json")


def test_a_web_page_saved_as_a_report_is_refused_as_one():
    with pytest.raises(BadFileError, match=r"web page.*raw file"):
        reading("<!DOCTYPE html>\n<html><title>Sign in</title></html>", "results.json")


@pytest.mark.parametrize("name", ["run.eval", "tools.yaml", "results.json", "tests.xml", "attempts.xlsx"])
def test_a_git_lfs_pointer_is_named_whatever_it_stands_for(name):
    with pytest.raises(BadFileError, match="git lfs pull"):
        reading("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", name)
