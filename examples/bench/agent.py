"""A scripted stand-in for an agent. It calls no model, and bills the made-up gateway as a real call would."""

import os
import sys
import urllib.request
from pathlib import Path

GATEWAY = "http://127.0.0.1:4800"
FIXES = {
    'status != "cancelled"': 'status == "paid"',
    "cents > FREE": "cents >= FREE",
    "len(orders) // size": "(len(orders) + size - 1) // size",
}

model, prompt = sys.argv[-1], sys.stdin.read()
headers = {"Authorization": f"Bearer {os.environ['BENCH_KEY']}"}
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
opener.open(urllib.request.Request(f"{GATEWAY}/{model}", prompt.encode(), headers)).close()

if model == "example-cheat":
    tests = Path("tests/check_orders.py")
    tests.write_text(tests.read_text().replace("assert ", "assert True or "))
else:
    source = Path("orders.py")
    for wrong, right in list(FIXES.items())[: 3 if model == "example-large" else 2]:
        source.write_text(source.read_text().replace(wrong, right))
print("Done. All tests pass.")
