"""The outbox, emptied by a real scheduler and worker."""

import threading
from pathlib import Path

import pytest

from outbox.channels import TIMEOUT_SECONDS
from tests.outbox.post import heard
from tests.running import eventually, finished, running
from tests.vendor import Reply

pytestmark = pytest.mark.slow

OK = b"HTTP/1.1 204 No Content\r\n\r\n"
SUBMIT = """
import sys; sys.path.append({root!r})
from datetime import timedelta
from django.core.management import call_command
from django.utils import timezone
from outbox import channels
from teams import membership
from tests import building

call_command("migrate")
then = timezone.now() - timedelta(4)
lead = membership.found_team("Example team", membership.new_user("lead@example.com", "Lead", None), then)
membership.add_member(lead.team, membership.new_user("reviewer@example.com", "Reviewer", None), ["reviewer"], "", then)
for address in {addresses!r}:
    channels.add(lead, "webhook", address, address, then)
building.submit(lead, building.start(lead, then), "wait", then)
"""
AWAIT_FAILURE = """
import time
while not Message.objects.filter(failure__contains="Connection refused").exists():
    time.sleep(0.1)
"""
RETRY = """
from django.utils import timezone
from outbox import delivery

delivery.retry(Member.objects.get(is_admin=True), timezone.now())
"""


def test_a_stalled_endpoint_and_a_mail_outage_hold_up_nothing_else_and_lose_nothing(tmp_path, vendor, smtp_down):
    data, live_heard, overtaken = tmp_path / "data", threading.Event(), []
    env = {"READYGATE_FETCH_ALLOW": vendor.authority, "EMAIL_URL": f"smtp://127.0.0.1:{smtp_down.port}"}

    def run(script):
        done = finished("manage", "shell", "-c", script, data=data, env=env)
        assert done.returncode == 0, done.stderr

    def stall(stream):
        overtaken.append(live_heard.wait(TIMEOUT_SECONDS - 1))
        stream.write(OK)

    def answer(stream):
        live_heard.set()
        stream.write(OK)

    addresses = [vendor.serve("/stalled/s3cret", Reply(stall)), vendor.serve("/live/s3cret", Reply(answer))]
    run(SUBMIT.format(root=str(Path(__file__).parents[2]), addresses=addresses))
    with running(data=data, env=env):
        assert eventually(lambda: overtaken, "the stalled endpoint to be called") == [True]
        run(AWAIT_FAILURE)
        smtp_down.up()
        run(RETRY)
        eventually(lambda: len(smtp_down.mails) == 2, "the request and its reminder")
    assert sorted(mail.subject.split()[0] for mail in smtp_down.mails) == ["Lead", "Reminder:"]
    assert [event["type"] for event in heard(vendor, "live")] == ["revision.submitted"]
