"""The CPU that one logged yes costs, from the WSGI call in: `python -m benchmarks.gate`."""

import json
import statistics
import time

from benchmarks import world  # isort: skip

from django.core.wsgi import get_wsgi_application
from django.test import RequestFactory
from django.utils import timezone

from teams import tokens
from teams.models import Scope
from tests import building

CALLS = 500


def decision_with(cast, count):
    extra = [f"look_up_{number}" for number in range(count - len(building.TOOLS))]
    tools = building.tools_file(names=[*building.TOOLS, *extra])
    assessment = building.build(cast.lead, system=f"Agent {count}", tools=tools)
    for name in extra:
        for part, values in building.TOOLS["search_orders"].items():
            building.edit_tool(cast.lead, assessment, name, part, **values)
    building.sign(cast.reviewer, building.submit(cast.lead, assessment))
    return json.dumps({"system": assessment.system.slug, "model": assessment.model, "tools": tools})


def cost(application, secret, body):
    headers = {"Authorization": f"Bearer {secret}", "Host": "localhost"}
    environ = RequestFactory().post("/api/v1/gate", body, "application/json", headers=headers).environ
    environ["wsgi.input"] = building.as_file(body)
    began = time.process_time()
    response = application(environ, lambda status, headers: None)
    response.close()
    spent = time.process_time() - began
    assert response.status_code == 200, response.content
    return spent * 1000


def main():
    cast, application = world.new_team(), get_wsgi_application()
    _, secret = tokens.make(cast.lead, "Benchmark", [Scope.GATE], 1, timezone.now())
    for count in (3, 120):
        body = decision_with(cast, count)
        costs = [cost(application, secret, body) for _ in range(CALLS)]
        print(f"{count} tools: {statistics.median(costs):.1f} ms of CPU a call (median of {CALLS})")


if __name__ == "__main__":
    main()
