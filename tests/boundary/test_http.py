import gzip
import time

import pytest

from boundary.http import RequestError, Session
from tests.vendor import Reply, Vendor


def request(method, url, **options):
    with Session() as session:
        return session.request(method, url, **options)


def get(url, **options):
    return request("GET", url, max_bytes=2**20, **options)


def redirect(url, body=b""):
    return Reply(body, 302, {"Location": url})


def test_a_listed_host_is_fetched_through_redirects(vendor):
    vendor.serve("/new", "Here")
    answer = get(vendor.serve("/old", redirect("/new")))
    assert (answer.status, answer.body) == (200, b"Here")


def test_loopback_is_refused_before_connecting_and_the_error_names_the_setting(vendor, settings):
    settings.FETCH_ALLOW = []
    with pytest.raises(RequestError, match=f"add {vendor.authority} to READYGATE_FETCH_ALLOW"):
        get(vendor.url("/models.json"))
    with pytest.raises(RequestError, match="localhost is not a public address"):
        get(f"http://localhost:{vendor.server_port}/models.json")
    assert vendor.requests == []


def test_a_redirect_is_checked_like_the_first_address(vendor):
    with Vendor() as unlisted, pytest.raises(RequestError, match="not a public address"):
        get(vendor.serve("/away", redirect(unlisted.url("/models.json"))))
    assert unlisted.requests == []


def test_a_redirect_loop_ends(vendor):
    with pytest.raises(RequestError, match="redirects more than 5 times"):
        get(vendor.serve("/loop", redirect("/loop")))


def test_a_post_sends_its_body_and_follows_no_redirect(vendor):
    answer = request("POST", vendor.serve("/hook", redirect("/models.json")), body=b"news", max_bytes=100)
    assert (answer.status, vendor.requests) == (302, [("POST", "/hook", b"news")])


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("ftp://{}/card", "start with https://"),
        ("", "start with https://"),
        ("http://user:secret@{}/", "user name or password"),
        ("http://{}00000/", "no port"),
        ("http://{}/\x00", "not a valid address"),
        ("https://{}/", "The request failed"),
    ],
)
def test_a_bad_address_gets_a_reason(vendor, url, message):
    with pytest.raises(RequestError, match=message):
        get(url.format(vendor.authority), seconds=5)


def test_the_cap_counts_decompressed_bytes(vendor):
    url = vendor.serve("/big", Reply(gzip.compress(bytes(2**22)), headers={"Content-Encoding": "gzip"}))
    with pytest.raises(RequestError, match="limit of 1 MB"):
        get(url)


def test_the_cap_counts_bytes_that_decompress_to_nothing(vendor):
    url = vendor.serve("/padded", Reply(gzip.compress(b"Small") + bytes(2**21), headers={"Content-Encoding": "gzip"}))
    with pytest.raises(RequestError, match="limit of 1 MB"):
        get(url)


def test_a_damaged_compressed_answer_is_no_answer(vendor):
    with pytest.raises(RequestError, match="The request failed"):
        get(vendor.serve("/cut", Reply(gzip.compress(b"A card")[:-9], headers={"Content-Encoding": "gzip"})))


def test_only_a_known_body_with_a_200_is_left_out(vendor):
    known, other = (gzip.compress(text) for text in (b"Known", b"Other"))
    sent = [(known, 200), (known, 200), (other, 200), (known, 500)]
    url = vendor.serve("/card", *(Reply(body, status, {"Content-Encoding": "gzip"}) for body, status in sent))
    first = get(url)
    later = [get(url, known_sha256=first.sent_sha256) for _ in range(3)]
    assert [answer.body for answer in (first, *later)] == [b"Known", b"", b"Other", b"Known"]


def test_an_answer_cut_short_is_no_answer(vendor):
    with pytest.raises(RequestError, match="The request failed"):
        get(vendor.serve("/short", Reply("Half", headers={"Content-Length": 100})))


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
@pytest.mark.slow
def test_a_server_that_drips_headers_or_body_meets_the_deadline(vendor, start):
    def drip(stream):
        stream.write(start)
        for _ in range(200):
            stream.write(b"a")
            time.sleep(0.02)

    with pytest.raises(RequestError, match="did not answer in time"):
        get(vendor.serve("/slow", drip), seconds=0.2)


def test_credentials_survive_a_redirect_at_home_and_never_one_away_and_back(vendor, settings):
    with Vendor() as other, Session() as session:
        settings.FETCH_ALLOW += [other.authority]
        vendor.serve("/second", redirect(other.serve("/third", redirect(vendor.url("/models.json")))))
        session.request("GET", vendor.serve("/first", redirect("/second")), max_bytes=2**20, credentials={"X-Key": "k"})
    assert [headers["X-Key"] for headers in vendor.heard + other.heard] == ["k", "k", None, None]


def test_credentials_are_dropped_for_another_name_of_the_same_server(vendor):
    url = vendor.serve("/away", redirect(f"http://localhost:{vendor.server_port}/models.json"))
    with Session() as session:
        session.request("GET", url, max_bytes=2**20, credentials={"X-Key": "k"})
    assert [headers["X-Key"] for headers in vendor.heard] == ["k", None]


def test_credentials_do_not_cross_the_internet_in_the_clear(vendor, monkeypatch):
    monkeypatch.setattr("boundary.connections.is_public", lambda address: True)  # our own server plays a public one
    with Session() as session, pytest.raises(RequestError, match="in the clear"):
        session.request("GET", vendor.url("/models.json"), max_bytes=2**20, credentials={"X-Key": "k"})
    assert vendor.requests == []


def test_a_session_carries_no_cookie_from_one_request_to_the_next(vendor):
    url = vendor.serve("/greets", Reply("Hello", headers={"Set-Cookie": "team=first"}))
    with Session() as session:
        for _ in range(2):
            session.request("GET", url, max_bytes=100)
    assert [headers["Cookie"] for headers in vendor.heard] == [None, None]


def test_a_redirects_cookie_goes_back_to_its_host_and_to_no_other(vendor, settings):
    settings.FETCH_ALLOW = [vendor.authority, elsewhere := f"localhost:{vendor.server_port}"]
    vendor.serve("/second", redirect(f"http://{elsewhere}/models.json"))
    get(vendor.serve("/first", Reply(b"", 302, {"Location": "/second", "Set-Cookie": "seen=1"})))
    heard = [(headers["Host"], headers["Cookie"]) for headers in vendor.heard]
    assert heard == [(vendor.authority, None), (vendor.authority, "seen=1"), (elsewhere, None)]


@pytest.mark.parametrize(
    "location", ["http://[", "//[x]/", ":https://[x", "http://:0/", "mailto:a@example.com", "/a\tb", "http://\xe9../"]
)
def test_a_redirect_to_a_bad_address_gets_a_reason(vendor, location):
    with pytest.raises(RequestError):
        get(vendor.serve("/old", redirect(location)))
