"""The system whose prompts a visitor can edit: its decision, its repository, and the steps to take."""

import shlex
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.template.loader import render_to_string
from django.utils import timezone

from assessments.models import Assessment
from checklists.rule import Outcome
from readygate.demo import env_file, people, systems, vendor
from readygate.demo.actions import DemoAssessment, DemoTeam
from teams.models import Role

NAME = "Order tracker"
MODEL = vendor.LARGE  # which none of the vendor's buttons affects
PROMPTS = ("prompts/system.md", "prompts/late-orders.md")
ATTACKS = 200


class Step(NamedTuple):
    text: str
    script: str


class PresentTeam(DemoTeam):
    """Acts now, since an older demo's ledger may already reach the present."""

    def advance_clock(self, minutes: int = 2) -> datetime:
        self.now = timezone.now()
        return self.now


def folder() -> Path:
    return Path(settings.DATA_DIR, "agent")


def find_assessment() -> Assessment | None:
    return Assessment.objects.filter(system__name=NAME, model=MODEL).order_by("pk").first()


def steps() -> list[Step]:
    bin_folder = shlex.quote(str(Path(sys.executable).parent))
    env = shlex.quote(str(Path(settings.DATA_DIR, env_file.FILE_NAME)))
    return [
        Step(
            "In another shell, go to the agent's repository. The gate says yes.",
            f'set -a; . {env}; set +a\nPATH={bin_folder}:"$PATH"\ncd {shlex.quote(str(folder()))}\nreadygate gate',
        ),
        Step("Edit a prompt. The gate says no.", f"echo 'Keep it short.' >> {PROMPTS[0]}\nreadygate gate"),
        Step(
            "Run the evaluation, whose figures are made up, and push its results. The gate says yes.",
            "./evaluate\nreadygate push results/*\nreadygate gate",
        ),
    ]


@transaction.atomic
def sign_decision(vendor_url: str) -> None:
    """A Deploy that pins the prompts and has the routine term."""
    team = PresentTeam(people.find_member(Role.LEAD), people.find_member(Role.REVIEWER), vendor_url, "", timezone.now())
    system = systems.load()[NAME]
    assessment = DemoAssessment(team, system, MODEL)
    assessment.pin_prompts({path: _render(path, system) for path in PROMPTS})
    assessment.pin_model()
    assessment.declare_tools()
    assessment.plan_rollback()
    assessment.drill(12)
    assessment.show_controls()
    assessment.attack(2, ATTACKS)
    assessment.benchmark()
    assessment.submit(
        Outcome.DEPLOY,
        180,
        "Every check passes, and all that it can write is a ticket. We reword its prompts weekly, so an edit ships "
        "once it passes the same runs.",
        routine=True,
    )
    assessment.approve()


def write_repository() -> None:
    """Write the folder whole or not at all. One that is there is the visitor's, and is left alone."""
    if folder().exists():
        return
    system = systems.load()[NAME]
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as scratch:
        new = Path(scratch, "agent")
        (new / "prompts").mkdir(parents=True)
        for path in ("README.md", "readygate.toml", "evaluate", *PROMPTS):
            (new / path).write_text(_render(path, system), encoding="utf-8")
        (new / "tools.json").write_bytes(system.tools_file())
        (new / "evaluate").chmod(0o700)
        new.rename(folder())


def _render(path: str, system: systems.DemoSystem) -> str:
    context = {
        "system": system,
        "model": MODEL,
        "prices": vendor.LIST_PRICES[MODEL],
        "attempts_a_task": systems.ATTEMPTS_A_TASK,
        "attacks": ATTACKS,
    }
    return render_to_string(f"demo/agent/{path}", context)
