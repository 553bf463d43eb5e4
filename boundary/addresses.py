"""Which network addresses an outbound request may reach. Nothing here opens a connection."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_network

Address = IPv4Address | IPv6Address

# Only 2000::/3 is routed on the internet. That leaves out NAT64, and the forms that wrap an IPv4 address.
GLOBAL_UNICAST = ip_network("2000::/3")
# Inside the routed ranges, but tunnels to other addresses or reserved; some Python releases call them global.
RESERVED_NETWORKS = tuple(map(ip_network, ("2001::/23", "2002::/16", "3fff::/20", "192.0.0.0/24", "192.88.99.0/24")))


def is_public(address: Address) -> bool:
    if address.version == 6 and address not in GLOBAL_UNICAST:
        return False
    return (
        address.is_global and not address.is_multicast and not any(address in network for network in RESERVED_NETWORKS)
    )


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def may_connect(host: str, port: int, address: Address, allowed: Iterable[str]) -> bool:
    """Whether `host`, which resolved to `address`, is public or listed in `allowed`."""
    return is_public(address) or is_listed(host, port, address, allowed)


def is_listed(host: str, port: int, address: Address, entries: Iterable[str]) -> bool:
    """Whether `host`, which resolved to `address`, is among `entries`: hosts, host:port pairs and CIDRs."""
    name = host.lower().rstrip(".")
    spellings = {name, authority(name, port), authority(str(address), port)}
    return any(entry.strip().lower() in spellings or _covers(entry.strip(), address) for entry in entries)


def _covers(entry: str, address: Address) -> bool:
    try:
        return address in ip_network(entry, strict=False)
    except ValueError:  # a host name
        return False
