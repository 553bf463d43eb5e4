"""A real record, checked by `readygate verify` and by tools that are not ours, before and after tampering."""

import io
import json
import re
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace
from types import SimpleNamespace

import pypdfium2
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from django.urls import reverse
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter

from fieldkit.seals import NotVerified
from fieldkit.verify.records import open_record, read_record
from ledger import keys
from records import tasks
from records.pdf import record_data, rendering, signing
from tests import building
from tests.records.pdfs import downloaded

pytestmark = pytest.mark.filterwarnings("ignore:DSA is deprecated")


def quick_no(cast, system):
    return building.sign(cast.reviewer, building.submit(cast.lead, building.start(cast.lead, system=system), "wait"))


@pytest.fixture
def record(cast, client, client_of, tmp_path, monkeypatch):
    """As an auditor downloads it, into the current folder."""
    revision, auditor = quick_no(cast, "Support agent"), client_of(cast.auditor)
    tasks.render_pending()
    place = [revision.assessment_id, revision.number]
    made = SimpleNamespace(
        revision=revision,
        pdf=downloaded(auditor.get(reverse("record", args=place))),
        bundle=auditor.get(reverse("record-bundle", args=place)).getvalue(),
        keys=client.get("/signing-key.pem").content,
    )
    for name, content in {"record.pdf": made.pdf, "bundle.json": made.bundle, "key.pem": made.keys}.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    return made


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def verify(file, key="key.pem"):
    return run(sys.executable, "-m", "readygate", "verify", file, "--key", key)


def edited(signed):
    """With an edit appended, as a PDF editor saves one."""
    writer, saved = IncrementalPdfFileWriter(io.BytesIO(signed)), io.BytesIO()
    writer.root["/Lang"] = writer.root["/Type"]
    writer.update_root()
    writer.write(saved)
    return saved.getvalue()


@pytest.mark.slow
def test_the_command_verifies_the_pdf_and_the_bundle_alike(record, tmp_path):
    done = verify("record.pdf")

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Verified: Wait for support-agent")
    assert record.revision.sha256 in done.stdout
    assert "not that it still stands" in done.stdout
    assert open_record(tmp_path / "record.pdf", record.keys) == open_record(tmp_path / "bundle.json", record.keys)


@pytest.mark.slow
def test_the_command_fails_in_one_line(record, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "empty.zip").write_bytes(b"PK\x05\x06" + bytes(18))
    for file, key, why in [
        ("empty", "key.pem", "nothing to verify"),
        ("empty.zip", "key.pem", "is not verified"),
        ("record.pdf", "empty", "must hold P-256 public keys"),
        ("absent.pdf", "key.pem", "does not exist"),
    ]:
        done = verify(file, key)
        assert (done.returncode > 0, done.stdout, done.stderr.count("\n")) == (True, "", 1)
        assert why in done.stderr


@pytest.mark.slow
def test_any_changed_byte_is_caught_even_where_no_signature_covers_it(record):
    start, end = map(int, re.findall(rb"/ByteRange \[0 (\d+) (\d+)", record.pdf)[-1])
    wrapping_ends = start + len(record.pdf[start : end - 1].rstrip(b"0")) + 4
    for place in [*range(0, start, 1009), *range(start, wrapping_ends, 2), *range(end - 4, len(record.pdf), 3)]:
        was = record.pdf[place : place + 1]
        for byte in {b"2" if was == b"1" else b"1", was.swapcase()} - {was}:
            with pytest.raises(NotVerified):
                read_record(record.pdf[:place] + byte + record.pdf[place + 1 :], record.keys)


@pytest.mark.slow
def test_anything_added_cut_or_signed_by_another_key_is_caught(record):
    unsigned = record.pdf[: record.pdf.index(b"%%EOF") + 6]
    for tampered, why in [
        (edited(record.pdf), "added to the PDF"),
        (record.pdf + b"\n", "added to the PDF"),
        (record.pdf[:-1], "cut short"),
        (unsigned, "not signed"),
        (signing.sign(unsigned, ec.generate_private_key(ec.SECP256R1())), "none of these keys"),
        (record.bundle + b"\n", "another layout"),
    ]:
        with pytest.raises(NotVerified, match=why):
            read_record(tampered, record.keys)


@pytest.mark.slow
def test_a_swapped_missing_or_added_attachment_is_caught_even_under_the_right_signature(cast, record):
    sheet, other = record_data.signed(record.revision), quick_no(cast, "Another agent")
    for swap in ({"bundle": other.seal.bundle_json.encode()}, {"revision": other.frozen_json.encode()}):
        with pytest.raises(NotVerified, match="not the one that the seal names"):
            read_record(rendering.render(replace(sheet, seal=replace(sheet.seal, **swap))), record.keys)

    unsigned = record.pdf[: record.pdf.index(b"%%EOF") + 6]
    for change in (lambda file: file.del_attachment(0), lambda file: file.new_attachment("more.txt").set_data(b"More")):
        document, saved = pypdfium2.PdfDocument(unsigned), io.BytesIO()
        change(document)
        document.save(saved)
        with pytest.raises(NotVerified, match="attached and no more"):
            read_record(signing.sign(saved.getvalue(), keys.private_key()), record.keys)


def test_a_revision_changed_in_the_database_gets_no_record(cast):
    revision = quick_no(cast, "Support agent")
    revision.frozen_json = revision.frozen_json.replace('"wait"', '"deploy"')

    with pytest.raises(NotVerified, match="not the one that the seal names"):
        record_data.signed(revision)


@pytest.mark.slow
def test_pdfsig_agrees(record, tmp_path):
    (tmp_path / "edited.pdf").write_bytes(edited(record.pdf))
    (tmp_path / "changed.pdf").write_bytes(record.pdf.replace(b"%PDF-1.7", b"%PDF-1.6"))

    said = {name: run("pdfsig", "-no-ocsp", f"{name}.pdf").stdout for name in ("record", "edited", "changed")}

    for fact in ("ETSI.CAdES.detached", "Total document signed", "Signature is Valid"):
        assert fact in said["record"]
    assert "Not total document signed" in said["edited"]
    assert "Digest Mismatch" in said["changed"]


@pytest.mark.slow
def test_openssl_agrees_on_the_seal_that_poppler_takes_out_of_the_pdf(record, tmp_path):
    run("pdfdetach", "-saveall", "record.pdf")
    assert (tmp_path / "revision.json").read_text() == record.revision.frozen_json
    envelope = json.loads((tmp_path / "decision.sigstore.json").read_text())["dsseEnvelope"]
    statement = b64decode(envelope["payload"])
    (tmp_path / "signature").write_bytes(b64decode(envelope["signatures"][0]["sig"]))

    def holds(payload):
        (tmp_path / "signed").write_bytes(b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload))
        return (
            run("openssl", "dgst", "-sha256", "-verify", "key.pem", "-signature", "signature", "signed").returncode == 0
        )

    assert holds(statement)
    assert not holds(statement.replace(b'"wait"', b'"deploy"'))
    named = json.loads(statement)["subject"][0]["digest"]["sha256"]
    assert named in run("openssl", "dgst", "-sha256", "revision.json").stdout
