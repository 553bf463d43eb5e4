"""An operator's proxy, played by a loopback server that tunnels to the made-up vendor and nowhere else."""

import select
import socket
import ssl
import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from boundary.http import RequestError, Session
from tests.vendor import Reply, Vendor


class Tunnel(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.asked.append((self.path, self.headers["Proxy-Authorization"]))
        self.send_response_only(self.server.status)
        self.end_headers()
        with socket.create_connection(self.server.target) as far:
            other = {far: self.connection, self.connection: far}
            while data := (near := select.select(list(other), [], [])[0][0]).recv(65536):
                other[near].sendall(data)


@pytest.fixture
def proxy(vendor, settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as server:
        server.asked, server.status, server.target = [], 200, vendor.server_address
        settings.FETCH_PROXY = f"http://user:p%40ss@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def get(url):
    with Session() as session:
        return session.request("GET", url, max_bytes=2**20)


def certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "localhost.pem").write_bytes(private + signed.sign(key, hashes.SHA256()).public_bytes(pem))
    return folder / "localhost.pem"


def test_plain_http_is_tunnelled_to_the_checked_address_and_the_password_stays_with_the_proxy(vendor, proxy):
    assert get(f"http://localhost:{vendor.server_port}/models.json").status == 200
    assert proxy.asked == [(vendor.authority, f"Basic {b64encode(b'user:p@ss').decode()}")]
    assert vendor.heard[0]["Proxy-Authorization"] is None


def test_https_is_tunnelled_by_name_and_its_certificate_checked(proxy, settings, tmp_path, monkeypatch):
    pem, serving = certificate(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(pem)
    secure = Vendor()
    secure.socket = serving.wrap_socket(secure.socket, server_side=True)
    settings.FETCH_ALLOW, proxy.target = [secure.authority], secure.server_address
    host = f"localhost:{secure.server_port}"
    with secure:
        with pytest.raises(RequestError, match="certificate"):
            get(f"https://{host}/models.json")
        monkeypatch.setattr("boundary.connections._tls", lambda: ssl.create_default_context(cafile=pem))
        assert get(f"https://{host}/models.json").status == 200
    assert ([target for target, _ in proxy.asked], len(secure.requests)) == ([host, host], 1)


def test_the_proxy_is_never_asked_for_an_address_that_the_guard_refuses(vendor, proxy):
    with Vendor() as unlisted, pytest.raises(RequestError, match="not a public address"):
        get(vendor.serve("/away", Reply("", 302, {"Location": unlisted.url("/models.json")})))
    assert [target for target, _ in proxy.asked] == [vendor.authority]


def test_a_refusal_is_blamed_on_the_proxy(vendor, proxy):
    proxy.status = 407
    with pytest.raises(RequestError, match=r"The proxy refused .* 407"):
        get(vendor.url("/models.json"))


def test_listed_hosts_are_reached_directly(vendor, proxy, settings):
    settings.FETCH_NO_PROXY = [vendor.authority]
    assert (get(vendor.url("/models.json")).status, proxy.asked) == (200, [])
