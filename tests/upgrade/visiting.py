"""Using an installation through its pages and API, inside `readygate manage shell`, and noting what it says.

The released commit's notes, from the same `survey`, are released/facts.json.
"""

import hashlib
import json
from datetime import UTC, datetime
from functools import cache
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from selectolax.lexbor import LexborHTMLParser

from tests.upgrade import internals

PASSWORD = "correct horse battery"
HOST = {"Host": "localhost"}
BUILT_IN = Path(__file__).parents[2] / "checklists" / "version_1.yaml"


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def body(response):
    assert response.status_code == 200, (response.request["PATH_INFO"], response.status_code)
    return response.getvalue()


def words(response):
    return " ".join(LexborHTMLParser(body(response)).css_first("main").text(separator=" ").split())


@cache
def signed_in(email):
    client = Client(headers=HOST, raise_request_exception=False)
    assert client.post("/login/", {"login": email, "password": PASSWORD}).status_code == 302
    return client


def send_form(client, path, holding, **typed):
    """Send the page's form that has the field `holding`, as it is filled in, with each required box ticked."""
    form = LexborHTMLParser(body(client.get(path))).css_first(f"form:has([name={holding}])")
    assert form, f"{path} has no form with the field {holding}."
    fields = {}
    for field in form.css("input[name], textarea[name]"):
        has = field.attributes
        if has.get("type") not in ("checkbox", "radio") or "checked" in has or "required" in has:
            fields.setdefault(has["name"], []).append(has.get("value") or field.text())
    response = client.post(path, fields | typed)
    assert response.status_code == 302, words(response)


class Team:
    def __init__(self, lead, token):
        self.lead = signed_in(lead)
        self.api = Client(headers=HOST | {"Authorization": f"Bearer {token}"})
        self.assessments = {f"{one['system']} on {one['model']}": one for one in self.get("assessments")["items"]}

    def get(self, path):
        return json.loads(body(self.api.get(f"/api/v1/{path}")))

    def download(self, url):
        return body(self.api.get(urlsplit(url).path))

    def records(self):
        """What the API says of each decision, with the hashes of its three files."""
        said = ("outcome", "state", "independent", "snapshot", "signed_at", "valid_until", "sha256")
        return {
            f"{one['system']} on {one['model']}, revision {one['revision']}": {name: one[name] for name in said}
            | {file: sha256(self.download(one[f"{file}_url"])) for file in ("revision", "bundle", "record")}
            for one in self.get("decisions")["items"]
        }

    def gate(self, tool_lists):
        """The answer for each assessment's model and each decision's snapshot, at each stage, with each tool list."""
        pairs = {(one["system"], one["model"]) for one in self.assessments.values()}
        pairs |= {(one["system"], one["snapshot"]) for one in self.get("decisions")["items"]}
        answers = {}
        for (system, model), stage, tools in product(sorted(pairs), ("production", "trial"), tool_lists):
            question = {"system": system, "model": model, "stage": stage, "tools": tool_lists[tools]}
            answer = self.api.post("/api/v1/gate", question, "application/json").json()
            answers[f"{system} on {model}, {stage}, {tools}"] = [answer["allowed"], *answer["reasons"]]
        return answers

    def drafts(self):
        return {
            name: self.get(f"assessments/{one['id']}")["ceiling"]
            for name, one in self.assessments.items()
            if one["working_state"] == "draft"
        }

    def pages(self):
        """The status of the team's pages, and of those of each assessment, revision and system."""
        paths = {"/", "/audit/", "/audit/gate/", "/ledger/", "/checklists/", "/evidence/", "/sources/", "/inbox/"}
        for one in self.assessments.values():
            base = f"/assessments/{one['id']}/"
            links = LexborHTMLParser(body(self.lead.get(base))).css("a[href^='/systems/']")
            paths |= {links[0].attributes["href"], f"{base}gate/", f"{base}history/"}
            paths |= {f"{base}requirements/{number}/" for number in range(1, 11)}
            for row in internals.rows("revisions"):
                if row["assessment_id"] == one["id"]:
                    paths.add(f"{base}submit/" if row["state"] == "draft" else f"{base}revisions/{row['number']}/")
        return {path: self.lead.get(path).status_code for path in sorted(paths)}

    def page(self, assessment, path):
        return f"/assessments/{self.assessments[assessment]['id']}/{path}"

    def states(self):
        listed = self.get("assessments")["items"]
        return {f"{one['system']} on {one['model']}": [one["decision_state"], one["working_state"]] for one in listed}


class Visit:
    """`folder` holds given.json: each team's lead and token, and the tool lists to ask the gate about."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.given = json.loads((self.folder / "given.json").read_text())
        self.teams = {name: Team(**access) for name, access in self.given["teams"].items()}

    def of_all(self, method, *arguments):
        return {key: value for team in self.teams.values() for key, value in method(team, *arguments).items()}

    def survey(self):
        notes = {table: internals.rows(table) for table in internals.TABLES}
        for row in notes["revisions"]:
            row["frozen_json"] = sha256(row["frozen_json"].encode())
        for row in notes["exceptions"]:
            row["ends_at"] = row["ends_at"] and row["ends_at"].replace(tzinfo=UTC).isoformat()
        return notes | {
            "records": self.of_all(Team.records),
            "gate": self.of_all(Team.gate, self.given["tool_lists"]),
            "drafts": self.of_all(Team.drafts),
            "checklist": sha256(body(self.teams["own"].lead.get("/checklists/file/"))),
            "signing_key": body(Client(headers=HOST).get("/signing-key.pem")).decode(),
        }

    def carry_on(self):
        """Sign the revisions in review, and submit a draft in each team. Returns the states that result."""
        usual, own, model = self.teams["usual"], self.teams["own"], "example-large-2026-09-03"
        for system in ("in-review", "half-signed"):
            path = usual.page(f"{system} on {model}", "revisions/1/")
            send_form(signed_in("second-reviewer@example.com"), path, "password", password=PASSWORD)
        for team, system in ((usual, "ready-draft"), (own, "own-checklist")):
            path = team.page(f"{system} on {model}", "submit/")
            send_form(team.lead, path, "rationale", outcome="deploy", rationale="The evidence supports it.")
        internals.work()
        return self.of_all(Team.states)

    def change_checklists(self):
        """In each team, upload an edited download of the released version, then send the threshold form."""
        files = {}
        for name, team in self.teams.items():
            first = LexborHTMLParser(body(team.lead.get("/checklists/"))).css("a[href*='?version=']")[-1:]
            released = body(team.lead.get(first[0].attributes["href"])) if first else BUILT_IN.read_bytes()
            edited = SimpleUploadedFile("checklist.yaml", released.replace(b"trial_days: 30", b"trial_days: 20"))
            files[name] = {"released": sha256(released), "upgraded": body(team.lead.get("/checklists/file/")).decode()}
            send_form(team.lead, "/checklists/", "upload", file=edited)
            send_form(team.lead, "/checklists/", "run_days", run_days=150)
            files[name]["changed"] = body(team.lead.get("/checklists/file/")).decode()
        return files

    def save(self, name, notes):
        (self.folder / name).write_text(json.dumps(notes))


def as_released(folder):
    visit = Visit(folder)
    visit.save("notes.json", visit.survey())


def as_upgraded(folder):
    visit = Visit(folder)
    usual = visit.teams["usual"]
    notes = {"on opening": visit.survey()}
    internals.work()
    notes["after the worker"] = visit.survey()
    notes["ledger pages"] = [words(team.lead.post("/ledger/", follow=True)) for team in visit.teams.values()]
    notes["pages"] = visit.of_all(Team.pages)
    notes["submit pages"] = {name: words(usual.lead.get(usual.page(name, "submit/"))) for name in usual.drafts()}
    notes["checklist versions"] = internals.checklist_versions()
    notes["carried on"] = visit.carry_on()
    pack = usual.lead.post("/audit/", {"first": "2026-12-01", "last": "2026-12-15"})
    (visit.folder / "new-pack.zip").write_bytes(body(pack))
    notes["checklists"] = visit.change_checklists()
    visit.save("notes.json", notes)


def as_retiring(folder):
    """For released/retiring.tar.xz. Each note is by the system's slug."""
    given = json.loads(Path(folder, "given.json").read_text())
    team = Team(**given["access"])

    def by_system(notes):
        return {name.split()[0]: note for name, note in notes.items()}

    def allowed():
        answers = team.gate({"": given["tools"]})
        return sorted({name.split()[0] for name, answer in answers.items() if answer[0]})

    notes = {"allowed on opening": allowed()}
    with time_machine.travel(datetime(2026, 12, 17, tzinfo=UTC), tick=False):
        notes["allowed on the day, with no worker"] = allowed()
    internals.work()
    team = Team(**given["access"])
    notes |= {
        "allowed after the worker": allowed(),
        "states": by_system(team.states()),
        "drafts": by_system(team.drafts()),
        "records": by_system(team.records()),
        "released records": by_system(given["records"]),
        "inbox": words(team.lead.get("/inbox/")),
    }
    Path(folder, "notes.json").write_text(json.dumps(notes))
