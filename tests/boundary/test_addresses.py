from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from boundary.addresses import is_public, may_connect


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "192.0.0.8"),
        *("224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fec0::1", "fd00::1", "ff0e::1", "2001:db8::1"),
    ],
)
def test_private_local_and_multicast_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1"])
def test_ordinary_addresses_are_public(address):
    assert may_connect("vendor.example", 443, ip_address(address), [])


@given(st.ip_addresses(v=4))
def test_no_ipv6_wrapping_of_an_ipv4_address_is_public(address: IPv4Address):
    wrapped = [IPv6Address(f"{prefix}{address}") for prefix in ("::", "::ffff:", "64:ff9b::")]
    six_to_four = IPv6Address(0x2002 << 112 | int(address) << 80)
    assert not any(map(is_public, [*wrapped, six_to_four]))


@pytest.mark.parametrize(
    ("entry", "allowed"),
    [
        *((entry, True) for entry in ("wiki.corp", " WIKI.corp ", "wiki.corp:8443", "10.0.0.0/8", "10.1.2.3:8443")),
        *((entry, False) for entry in ("corp", "wiki.corp:443", "10.2.0.0/16", "10.1.2.3:80", "fd00::/8", "")),
    ],
)
def test_the_operator_lists_hosts_ports_and_networks(entry, allowed):
    assert may_connect("wiki.corp", 8443, ip_address("10.1.2.3"), [entry]) is allowed


def test_an_ipv6_host_and_port_is_listed_in_brackets():
    assert may_connect("fd00::1", 80, ip_address("fd00::1"), ["[fd00::1]:80"])
