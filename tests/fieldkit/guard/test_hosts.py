"""Addresses are only read here. Nothing is looked up or connected to."""

from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AnyUrl, ValidationError

from fieldkit.guard.allowlist import Allowlist
from fieldkit.guard.arguments import OutOfBoundsError
from tests.fieldkit.guard.rig import OneTool

DOCS = "docs.example.com"


def admits(arguments, entry=DOCS):
    try:
        Allowlist([entry], "{}").check(arguments)
    except OutOfBoundsError:
        return False
    return True


@pytest.mark.parametrize("url", [f"https://{DOCS}", f"HTTP://{DOCS.upper()}.:80/a@b?c=d e#f", f"https://{DOCS}:443/"])
@pytest.mark.parametrize("name", ["url", "anything"])
def test_a_listed_host_is_admitted_however_it_is_cased_or_dotted(name, url):
    assert admits({name: url})


@pytest.mark.parametrize(
    "url",
    [
        "https://other.example/",
        f"https://{DOCS}.other.example",
        f"https://sub.{DOCS}",
        f"https://{DOCS}@other.example",
        f"https://user:secret@{DOCS}",
        f"https://{DOCS}\\@other.example",
        f"https://other.example\\.{DOCS}",
        f"https://other.example#@{DOCS}",
        f"https://{DOCS} @other.example",
        f"https://{DOCS}\n.other.example",
        f"https://{DOCS}%2f.other.example",
        f"https://{DOCS}:8443",
        f"https://{DOCS}/go?to=https://other.example",
        "https://docs。example.com",
        "https://ｄocs.example.com",
        "https://dоcs.example.com",
        "https:other.example",
        "https:/\\other.example",
        "https:///other.example",
        " ht\ttps:other.example",
        "//other.example",
        "\\\\other.example\\share",
        f"ftp://{DOCS}",
        "file:///notes.txt",
        "file:notes.txt",
    ],
)
@pytest.mark.parametrize("name", ["url", "anything"])
def test_another_or_an_unclear_host_is_refused(name, url):
    assert not admits({name: url})


@pytest.mark.parametrize(
    ("arguments", "admitted"),
    [
        ({"a": [{"b": f"See (https://{DOCS}), or <https://{DOCS}/a>."}]}, True),
        ({"a": [{"b": f"See https://{DOCS} and https://other.example."}]}, False),
        ({"a": {"https://other.example": 1}}, False),
        ({"text": "![](//other.example/a.png)"}, False),
        ({"text": f"See https://{DOCS}{'.' * 9000}@other.example"}, False),
        ({"text": f"See https://{DOCS}/ " * 2001}, False),
        ({"code": "// a note\nx = a // b", "path": "C:\\a.txt", "ghost": "x", "note": "On http: nothing"}, True),
        ({"host": DOCS, "baseURL": f"{DOCS}/a", "endpoint": "/v1/users", "proxy": None, "link": ""}, True),
        ({"targetHost": "other.example"}, False),
        ({"mirror_urls": [DOCS, "other.example"]}, False),
        ({"headers": {"Host": "other.example"}}, False),
        ({"host": "/other.example"}, False),
        ({"host": 3221225985}, False),
        ({"url": "data:text/plain,x"}, False),
        ({"host": DOCS, "port": 443}, True),
        ({"host": DOCS, "port": 22}, False),
        ({"host": f"{DOCS}:22", "port": 443}, False),
    ],
)
def test_addresses_are_found_anywhere(arguments, admitted):
    assert admits(arguments) == admitted


@pytest.mark.parametrize(
    ("entry", "admitted", "refused"),
    [
        ("*.example.org", ["a.example.org"], ["example.org", "a.b.example.org", "aexample.org"]),
        ("**.example.org", ["a.b.example.org"], ["example.org"]),
        (".example.org", ["example.org", "a.b.example.org"], ["aexample.org"]),
        ("api-*.Example.org.", ["api-1.example.org"], ["api-1.a.example.org", "www.example.org"]),
        ("bücher.example", ["xn--bcher-kva.example", "https://BÜCHER.example"], ["bucher.example"]),
        ("fass.example", ["fass.example"], ["faß.example"]),
        ("a.example:8443", ["https://a.example:8443"], ["https://a.example", "a.example"]),
        ("a.example:443", ["https://a.example"], ["http://a.example"]),
        ("a.example:*", ["a.example:1"], ["ssh://a.example:1"]),
        ("https://a.example", ["https://a.example"], ["http://a.example"]),
        ("postgres://a.example:5432", ["postgres://a.example:5432/x", "a.example:5432"], ["https://a.example:5432"]),
        ("a.example/v1/*", ["a.example/v1/x"], ["a.example/v10", "a.example/v1/../x", "a.example/v1/%2e%2e/x"]),
        ("192.0.2.0/24", ["http://192.0.2.1"], ["3221225985", "0xc0.0.2.1", "192.0.2.010", "192.0.513", "192.0.3.1"]),
        ("2001:db8::/32", ["https://[2001:DB8::1]", "2001:db8::1"], ["[2001:db9::1]", "[2001:db8::1%25x]"]),
        ("*", ["https://any.example"], ["https://a@any.example"]),
        ("a.*.example", [], ["a.b.example"]),
    ],
)
def test_what_an_entry_admits(entry, admitted, refused):
    assert [url for url in admitted + refused if admits({"url": url}, entry)] == admitted


@given(st.lists(st.sampled_from([DOCS, "other.example", *"@\\/:#?. \t\n%[]0", "443", "。"]), max_size=4))
def test_other_parsers_find_the_same_host_in_whatever_is_admitted(pieces):
    for cut in range(len(pieces) + 1):
        url = "".join(["https://", *pieces[:cut], DOCS, *pieces[cut:]])
        if admits({"anything": url}):
            assert urlsplit(url).hostname.removesuffix(".") == DOCS
            try:
                assert AnyUrl(url).host.removesuffix(".") == DOCS
            except ValidationError:
                continue


def test_the_schema_can_say_that_an_argument_is_an_address():
    schema = {"type": "object", "properties": {"to": {"anyOf": [{"format": "hostname"}, {"type": "null"}]}}}
    tool = OneTool(schema, hosts=[DOCS])

    assert (tool.allows({"to": DOCS}), tool.allows({"to": "other.example"})) == (True, False)


def test_a_tool_that_reaches_out_with_no_list_may_name_no_host_and_others_are_not_checked():
    tools = [OneTool(effects=[effect]) for effect in ("reaches_network", "runs_code", "writes")]

    assert [tool.allows({"text": f"https://{DOCS}"}) for tool in tools] == [False, False, True]


def test_an_entry_that_is_not_understood_is_logged():
    assert "a.*.example is not understood" in OneTool(hosts=["a.*.example"]).logged("caution")[0]["reason"]
