"""Make the files in released/ with commit 7c2153b. It imports that commit's code, so no test imports it.

From the root of this repository, with that commit checked out in $OLD:

    PYTHONPATH=$PWD uv run --directory $OLD --with time-machine python -m tests.upgrade.generate

Every key, token and password in the output is made for it, and guards nothing.
"""
# isort: skip_file

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import time_machine

from tests.upgrade.clock import MOMENT

RELEASE = "7c2153b"
OUTPUT = Path(__file__).with_name("released")
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name, "made")
os.environ |= {"READYGATE_DATA": str(FOLDER / "data"), "READYGATE_BROKER_URL": "memory://localhost"}
os.environ |= {"DATABASE_URL": "", "REDIS_URL": "", "PYTHONPATH": f"{Path.cwd()}{os.pathsep}{OUTPUT.parents[2]}"}

from readygate import startup  # noqa: E402

startup.load_django()

from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402
from django.utils.timezone import now  # noqa: E402

from assessments import attachments, hotfixes, policy, reopening, review, standing, starting  # noqa: E402
from checklists.checklist import default_text  # noqa: E402
from teams import membership  # noqa: E402
from tests import building as b, calling  # noqa: E402
from tests.upgrade import internals, visiting  # noqa: E402
from tests.vendor import ALIAS, MODEL, Vendor, pricing  # noqa: E402
from watches import checking  # noqa: E402
from watches.models import Source  # noqa: E402

SMALL = "example-small-2026-05-01"
TOOL_LISTS = {
    "all tools": b.tools_file(),
    "no refunds": b.tools_file(names=("search_orders", "fetch_url")),
    "altered and new tools": b.tools_file(b.AMOUNT | {"maximum": 90_000}, (*b.TOOLS, "send_mail")),
}


def person(name):
    return membership.new_user(f"{name.lower().replace(' ', '-')}@example.com", name, visiting.PASSWORD)


def join(team, name):
    return membership.add_member(team, person(name), ["reviewer"], "", now())


def read(*vendors):
    for vendor in vendors:
        for source in Source.objects.filter(url__startswith=vendor.url("/")):
            assert checking.check(source.pk, now()) in ("same", "changed")
    reopening.sweep(now())


def table(*models, dated=True):
    """A benchmark as CSV, with a passing run for each model."""
    when = (now() - timedelta(hours=1)).isoformat() if dated else ""
    lines = [f"{task},{attempt},{model},true,0.50,{when}" for model in models for task in "abc" for attempt in "123"]
    return "\n".join(["task,attempt,model,passed,cost_usd,ran_at", *lines, ""])


def usual_team(clock, steady, dearer, silent, returning):
    """A team on the built-in checklist. Each system is named for what happens to it."""
    lead = membership.found_team("Usual team", person("Lead"), now(), ["lead"])
    cast = SimpleNamespace(lead=lead, reviewer=join(lead.team, "Reviewer"))
    join(lead.team, "Second reviewer")

    def draft(system, vendor=steady, **options):
        return b.build(lead, system=system, vendor=vendor, **options)

    def decide(system, outcome="deploy", vendor=steady, **options):
        return b.decide(cast, outcome, system=system, vendor=vendor, **options).assessment

    def revise(assessment):
        starting.start_revision(lead, assessment.pk, now())
        return assessment

    def waived(system):
        assessment = draft(system, egress_enforced=None)
        for gap in b.verdict(assessment).gaps:
            b.waive(lead, assessment, gap.id)
        return assessment

    def sign_exception(assessment):
        request = hotfixes.ask_for(lead, assessment.pk, "A fix must ship.", 48, now())
        causes = standing.known_causes(b.fresh(assessment).decision, now())
        hotfixes.sign(cast.reviewer, assessment.pk, hotfixes.signing_token(request, causes), now())

    decide("Two models")
    decide("Two models", "trial", model=SMALL, vendor=None)
    decide("Alias", model=ALIAS)
    b.sign(cast.reviewer, b.submit(lead, draft("Contain"), "contain"))
    decide("Wait", "wait", drill=None)
    revoked, drilled, attacked = decide("Revoked"), decide("Failed drill"), decide("Failing next draft")
    renewed, asked, running = (decide(name, vendor=dearer) for name in ("Renewed", "Asked", "Running"))
    decide("Unread", vendor=silent)
    decide("Read again", vendor=returning)
    internals.work()

    clock.shift(timedelta(days=2))
    read(steady, dearer)
    clock.shift(timedelta(days=2))
    dearer.serve("/pricing.json", pricing(output=55))
    read(steady, dearer)
    review.revoke(cast.reviewer, revoked.pk, b.fresh(revoked).decision.sha256, "A refund went wrong.", now())
    b.attach(lead, revise(drilled), "drill", b.drill_file(now(), passed=False))
    b.attach(lead, revise(attacked), "injection", b.injection_file(now(), successes=90, attempts=100))
    b.confirm(lead, renewed)
    b.sign(cast.reviewer, b.submit(lead, renewed))
    sign_exception(asked)
    sign_exception(running)

    clock.shift(timedelta(hours=1))
    read(returning)
    hotfixes.end(lead, asked.pk, now())
    hotfixes.ask_for(lead, asked.pk, "Another fix must ship.", 24, now())
    b.submit(lead, waived("In review"))
    draft("Ready draft")
    failing = b.benchmark_file(now(), grid=("PFF",) * 3)
    draft("Failing run", benchmark=failing)
    for system, slot, file in (
        ("Removed run", "benchmark", failing),
        ("Removed drill", "drill", b.drill_file(now(), passed=False, seconds=900)),
    ):
        assessment = draft(system)
        evidence = b.attach(
            lead,
            assessment,
            slot,
            file | {"ran_at": (now() - timedelta(hours=2)).isoformat()},
            name=f"removed-{slot}.json",
        )
        attachments.detach(lead, assessment.pk, slot, evidence.pk, now())
    for system, file, said in (
        ("Chosen run", table(SMALL, MODEL), {"chosen": 1}),
        ("Undated run", table(MODEL, dated=False), {}),
        ("Stands for", table("production"), {"is_snapshot": True}),
    ):
        assessment = draft(system, benchmark=None)
        evidence = b.attach(lead, assessment, "benchmark", file, name="runs.csv")
        if said:
            attachments.explain_run(lead, assessment.pk, "benchmark", evidence.pk, now(), **said)
        for question, text in (dict.fromkeys(b.HARNESS, "yes") | {"billed_total": "4.50"}).items():
            b.answer(lead, assessment, question, text)
        b.attach(lead, assessment, "billed_total", "The bill", name="bill.txt")
        assert b.verdict(assessment).ceiling == ("deploy" if said else "trial")
    b.sign(cast.reviewer, b.submit(lead, waived("Waiver")))

    membership.change_team(lead, lead.team.name, 2, membership.set_up(lead.team), now())
    lead.team.refresh_from_db()
    assert b.sign(cast.reviewer, b.submit(lead, draft("Half signed"))).state == "in_review"
    return lead


def own_team():
    """A lead who signs alone, and then gains a reviewer and adopts a checklist with a question of the team's own."""
    lead = membership.found_team("Own team", person("Lone lead"), now(), ["lead"])
    alone = b.submit(lead, b.build(lead, system="Self signed"))
    review.sign_alone(lead, alone.assessment_id, alone.sha256, [], now())

    question = "      - {id: dpa, type: yes_no, proof: true, text: Is the contract signed}\n"
    check = "      - {id: dpa, test: proven, questions: [dpa], title: The contract is signed, remedy: Sign it}\n"
    text = default_text().replace("drill_days: 90", "drill_days: 60")
    text = text.replace("    questions:\n", f"    questions:\n{question}", 1)
    text = text.replace("    checks:\n", f"    checks:\n{check}", 1)
    policy.adopt(lead, text, policy.current(lead.team_id).sha256, now())
    assessment = b.build(lead, system="Own checklist")
    b.answer(lead, assessment, "dpa", "yes")
    b.attach(lead, assessment, "dpa", "The contract", name="contract.txt")
    b.sign(join(lead.team, "Own reviewer"), b.submit(lead, assessment))
    starting.start_revision(lead, assessment.pk, now())
    return lead


def fill():
    """Five days of work that end some hours before the moment at which the test looks."""
    with ExitStack() as stack:
        clock = stack.enter_context(time_machine.travel(MOMENT - timedelta(days=4, hours=6)))
        vendors = [stack.enter_context(Vendor()) for _ in range(4)]
        settings.FETCH_ALLOW = [vendor.authority for vendor in vendors]
        call_command("migrate", verbosity=0)
        leads = {"usual": usual_team(clock, *vendors), "own": own_team()}
        # The daily check is left due, so that the test sees it run.
        for name in ("assessments.tasks.sweep", "records.tasks.render_pending"):
            internals.current_app.tasks[name].apply(throw=True)
        teams = {name: {"lead": lead.user.email, "token": calling.secret_of(lead)} for name, lead in leads.items()}
        (FOLDER / "given.json").write_text(json.dumps({"teams": teams, "tool_lists": TOOL_LISTS}))
        usual = visiting.Visit(FOLDER).teams["usual"]
        usual.gate({"all tools": TOOL_LISTS["all tools"]})
        pack = usual.lead.post(usual.page(f"renewed on {MODEL}", "revisions/2/pack/"))
        (FOLDER / "old-pack.zip").write_bytes(visiting.body(pack))
    connection.cursor().execute("VACUUM")
    connection.close()


def run(*arguments, data):
    command = [sys.executable, "-m", "tests.upgrade.clock", *arguments]
    subprocess.run(command, env=os.environ | {"READYGATE_DATA": str(data)}, check=True)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    assert Path(startup.__file__).is_relative_to(Path.cwd()), "Run it in the released commit's folder."
    commit = subprocess.check_output(["git", "describe", "--always", "--dirty", "--abbrev=7", "--exclude=*"], text=True)
    assert commit.strip() == RELEASE
    fill()
    run("backup", FOLDER / "backup", data=FOLDER / "data")
    with tarfile.open(OUTPUT / "data.tar.xz", "w:xz", preset=9) as archive:
        archive.add(FOLDER, ".", filter=anonymous)

    copy = shutil.copytree(FOLDER, FOLDER.with_name("copy"))
    script = f"from tests.upgrade import visiting; visiting.as_released({str(copy)!r})"
    run("manage", "shell", "-c", script, data=copy / "data")
    facts = json.loads((copy / "notes.json").read_text())
    facts["ledger"] = list({entry["team_id"]: entry for entry in facts["ledger"]}.values())  # each chain's head
    (OUTPUT / "facts.json").write_text(json.dumps(facts, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
