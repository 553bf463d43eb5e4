"""An audit pack holds all that a decision relied on, and verifies only as it was exported."""

import csv
import io
import json
import random
import subprocess
import zipfile
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from assessments.services import gate, revisions, revocations
from boundary import files
from fieldkit import seals
from fieldkit.documents import Tools
from fieldkit.seals import NotVerified
from fieldkit.verify import pack_layout
from fieldkit.verify.packs import verify_pack
from ledger import keys
from ledger.models import Entry
from records.packs import export, registers
from records.pdf import store
from tests import building
from tests.running import READYGATE
from tests.vendor import MODEL

SYSTEM = "=退款 agent"


def with_record(decision):
    store.store_record(decision.pk, timezone.now())
    return decision


@pytest.fixture
def decision(cast):
    assessment = building.build(cast.lead, system=SYSTEM)
    building.attach(cast.lead, assessment, "closed_set", "a log", name="سجل: 1?.txt")
    return with_record(building.sign(cast.reviewer, building.submit(cast.lead, assessment)))


@pytest.fixture
def pack(cast, client_of, decision):
    question = gate.GateRequest("退款-agent", MODEL, "production", Tools(format="MCP", tools=()), commit="@abc")
    gate.ask(cast.team.pk, "A pipeline", question, timezone.now())
    response = client_of(cast.auditor).post(f"{decision.get_absolute_url()}pack/")
    assert response.streaming
    return response.getvalue()


def verify(data, pem=None):
    return verify_pack(io.BytesIO(data), pem or keys.public_keys_pem())


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as pack:
        return {name: pack.read(name) for name in pack.namelist()}


def table(data, name):
    return list(csv.DictReader(io.StringIO(members(data)[name].decode("utf-8-sig"))))


def repacked(data, found):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as pack:
        pack.comment = data[-pack_layout.COMMENT_BYTES :]
        for name, content in found.items():
            pack.writestr(name, content)
    return out.getvalue()


@pytest.mark.slow
def test_a_pack_holds_every_file_that_its_decision_relied_on(pack, decision):
    found = members(pack)
    content = decision.frozen.content
    for hashed in [*(one.sha256 for one in content.attachments), *(pin.raw_sha256 for pin in content.pins.values())]:
        assert any(hashed in name for name in found)
    assert [data for name, data in found.items() if name.endswith("/سجل_ 1_.txt")] == [b"a log"]


@pytest.mark.slow
def test_a_packs_tables_give_its_decision_and_gate_answers(pack):
    [row], [answer] = table(pack, "register.csv"), table(pack, "gate/answers.csv")
    assert (row["system"], row["outcome"], row["gate_answers"]) == (f"'{SYSTEM}", "deploy", "1")
    assert (answer["allowed"], answer["commit"]) == ("yes", "'@abc")
    assert [period["gate"] for period in table(pack, "gate/periods.csv")] == ["open"]


@pytest.mark.slow
def test_a_packs_ledger_shows_the_signing(pack):
    actions = {json.loads(line)["action"] for line in members(pack)["ledger.jsonl"].splitlines()}
    assert {"revision.signed", "decision.in_force"} <= actions


@pytest.mark.slow
def test_shasum_and_the_verify_command_accept_a_pack(pack, tmp_path):
    (tmp_path / "pack.zip").write_bytes(pack)
    (tmp_path / "key.pem").write_bytes(keys.public_keys_pem())
    zipfile.ZipFile(tmp_path / "pack.zip").extractall(tmp_path / "out")
    subprocess.run(["shasum", "-a", "256", "-c", "SHA256SUMS"], cwd=tmp_path / "out", check=True)
    subprocess.run([READYGATE, "verify", "pack.zip", "--key", "key.pem"], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_a_long_name_in_a_pack_keeps_120_bytes_and_its_extension(cast):
    assessment = building.build(cast.lead)
    building.attach(cast.lead, assessment, "closed_set", "a log", name=f"{'é' * 70}.txt")
    decision = with_record(building.sign(cast.reviewer, building.submit(cast.lead, assessment)))
    data = b"".join(export.export_pack(cast.auditor, export.of_decision(decision), timezone.now()))
    assert any(name.endswith(f"/{'é' * 60}.txt") for name in members(data))


@pytest.mark.slow
def test_any_changed_byte_fails_in_the_files_or_in_the_zip_around_them(pack):
    assert "none is missing or added" in " ".join(verify(pack))
    chance = random.Random(1)
    for place in [*range(60), *chance.sample(range(len(pack)), 60), *range(len(pack) - 400, len(pack), 3)]:
        with pytest.raises(NotVerified):
            verify(pack[:place] + bytes([pack[place] ^ 1 << chance.randrange(8)]) + pack[place + 1 :])
    for altered in (pack + b"\0", b"\0" + pack, pack[:-1], pack[: len(pack) // 2], b""):
        with pytest.raises(NotVerified):
            verify(altered)


@pytest.mark.slow
def test_each_tampering_is_named(pack, decision):
    found = members(pack)
    log = next(name for name in found if name.endswith(".txt") and name.startswith("evidence/"))
    for said, altered in {
        "is missing from": {name: data for name, data in found.items() if name != log},
        "was added to": found | {"extra.txt": b"x"},
        "was changed after the pack": found | {log: b"another log"},
        "SHA256SUMS was changed": found | {pack_layout.SUMS: found[pack_layout.SUMS] + b"\n"},
        "wrong type": found | {pack_layout.SUMS_SEAL: decision.seal.bundle_json},
        "nothing to verify": {"notes.txt": b"x"},
        "packed again": found,
    }.items():
        with pytest.raises(NotVerified, match=said):
            verify(repacked(pack, altered))
    stranger = ec.generate_private_key(ec.SECP256R1()).public_key()
    with pytest.raises(NotVerified, match="none of these keys"):
        verify(pack, stranger.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo))
    with pytest.raises(NotVerified, match="wrong type"):
        seals.open_bundle(found[pack_layout.SUMS_SEAL], keys.public_keys_pem(), seals.SealedDecision)


@pytest.mark.parametrize("fault", ["missing", "corrupt"])
@pytest.mark.slow
def test_a_damaged_file_fails_the_export_loudly_even_once_it_has_begun(cast, client_of, decision, fault):
    begun = export.export_pack(cast.auditor, export.of_decision(decision), timezone.now())
    path = files._path(decision.frozen.content.attached("closed_set")[1].sha256)
    path.unlink()
    if fault == "corrupt":
        path.write_bytes(b"a 1og")
    try:
        refused = client_of(cast.auditor).post(f"{decision.get_absolute_url()}pack/", follow=True)
        assert f"سجل_ 1_.txt is {fault}" in refused.text
        with pytest.raises(Exception, match=f"is {fault}"):
            list(begun)
    finally:
        path.write_bytes(b"a log")


@pytest.mark.slow
def test_a_range_holds_the_decisions_that_stood_on_its_dates(cast, client_of):
    now, auditor = timezone.now(), client_of(cast.auditor)

    def ago(days):
        return now - timedelta(days)

    first = with_record(building.decide(cast, now=ago(40), days=35))
    revisions.start_revision(cast.lead, first.assessment_id, ago(20))
    second = with_record(
        building.sign(cast.reviewer, building.submit(cast.lead, first.assessment, "trial", ago(20)), ago(20))
    )
    revocations.revoke(cast.lead, first.assessment_id, second.sha256, "It misbehaved.", ago(10))

    def exported(start, end):
        response = auditor.post("/audit/", {"first": ago(start).date(), "last": ago(end).date()})
        data = response.getvalue()
        assert verify(data)
        return [(row["revision"], row["state"], row["gate_answers"]) for row in table(data, "register.csv")]

    def on(days):
        rows = auditor.get("/audit/", {"on": ago(days).date()}).context["rows"]
        return [(decision.number, [period.holds for period in periods]) for decision, periods in rows]

    assert exported(30, 25) == [("1", "superseded", "never asked")]
    assert [row[0] for row in exported(30, 15)] == ["1", "2"]
    assert "nothing to export" in auditor.post("/audit/", {"first": ago(5).date(), "last": now.date()}).text
    assert [on(days) for days in (41, 30, 20, 15, 10, 9)] == [
        [],
        [(1, [True])],
        [(2, [True]), (1, [True])],
        [(2, [True])],
        [(2, [True, False])],
        [],
    ]


@pytest.mark.parametrize("text", ["=1+1", " +1", "\t-1", "@SUM(A1)", "\r=1", "a;=1", "a\n=1", 'a;"=1'])
def test_no_cell_of_a_register_is_a_formula_under_any_separator(text):
    line = list(registers.as_csv("a", [[text]]))[1].decode()
    for separator in ",;\t":
        cells = next(csv.reader([line.strip('"\r\n')], delimiter=separator))
        assert not any(cell.lstrip(' "').startswith(("=", "+", "-", "@")) for cell in cells)


@pytest.mark.slow
def test_a_decisions_pack_holds_the_ledger_of_its_assessment_and_sources_in_order_and_no_other(cast, decision):
    building.build(cast.lead, system="Another agent", model="another-model")
    pack = b"".join(export.export_pack(cast.auditor, export.of_decision(decision), timezone.now()))
    own = {decision.assessment.subject, *(f"source:{pin.source}" for pin in decision.frozen.content.pins.values())}
    expected = [entry.sequence for entry in Entry.objects.order_by("sequence") if entry.subject in own]
    assert [json.loads(line)["sequence"] for line in members(pack)["ledger.jsonl"].splitlines()] == expected
