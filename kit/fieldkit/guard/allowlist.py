"""What the entries of a signed host allowlist admit."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any
from urllib.parse import unquote

from fieldkit.guard.addresses import Address, find_addresses, to_ascii
from fieldkit.guard.arguments import OutOfBoundsError, format_place

MAX_ADDRESSES = 2_000
ENTRY = re.compile(r"(?P<host>\[[^\]]+\]|[^/:]+)(:(?P<port>[0-9]{1,5}|\*))?(?P<path>/[^*?#]*)?\*{0,2}")
NAME_PATTERN = re.compile(r"(?P<wild>\*\*\.|\.|[\w-]*\*[\w-]*\.)?(?P<domain>[\w-]+(\.[\w-]+)*)")
USUAL_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "ftp": 21, "ssh": 22}
ADDRESS_FORMATS = ("uri", "url", "iri", "uri-reference", "iri-reference", "hostname", "idn-hostname", "ipv4", "ipv6")
LEAVES_ITS_FOLDER = re.compile(r"\.\.|[\\%\x00-\x1f]")

Hosts = re.Pattern[str] | IPv4Network | IPv6Network


@dataclass(frozen=True)
class AllowlistEntry:
    scheme: str
    hosts: Hosts
    port: str = ""
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> "AllowlistEntry | None":
        scheme, _, rest = text.rpartition("://")
        if network := _parse_network(rest):
            return cls(scheme.lower(), network)
        if (parts := ENTRY.fullmatch(rest)) and (
            hosts := _parse_network(parts["host"].strip("[]")) or _parse_name_pattern(parts["host"])
        ):
            return cls(scheme.lower(), hosts, parts["port"] or "", (parts["path"] or "").rstrip("/"))
        return None

    def admits(self, address: Address) -> bool:
        scheme = address.scheme or self.scheme
        return (
            (self.scheme in ("*", scheme) or (not self.scheme and scheme in ("http", "https")))
            and self._admits_host(address)
            and self._admits_port(scheme, address.port)
            and self._admits_path(address.path)
        )

    def _admits_host(self, address: Address) -> bool:
        if isinstance(self.hosts, re.Pattern):
            return self.hosts.fullmatch(str(address.host)) is not None
        return not isinstance(address.host, str) and address.host in self.hosts

    def _admits_port(self, scheme: str, port: int | None) -> bool:
        usual = {USUAL_PORTS.get(scheme)} if scheme else {80, 443}
        if self.port:
            return self.port == "*" or int(self.port) in (usual if port is None else {port})
        return port is None or port in usual

    def _admits_path(self, path: str) -> bool:
        return not self.path or (f"{path}/".startswith(f"{self.path}/") and not LEAVES_ITS_FOLDER.search(unquote(path)))


class Allowlist:
    def __init__(self, entries: Iterable[str], schema_text: str) -> None:
        parsed = {text: AllowlistEntry.parse(text) for text in entries}
        self._entries = [entry for entry in parsed.values() if entry]
        self.invalid_entries = [text for text, entry in parsed.items() if not entry]  # these admit nothing
        self._declared: set[str] = set()
        json.loads(schema_text, object_hook=self._collect_address_arguments)

    def check(self, arguments: dict[str, Any]) -> None:
        """Raises `OutOfBoundsError`."""
        for count, (place, address) in enumerate(find_addresses(arguments, self._declared), 1):
            if count > MAX_ADDRESSES:
                raise OutOfBoundsError(f"The arguments hold more than {MAX_ADDRESSES:,} addresses.")
            if not any(entry.admits(address) for entry in self._entries):
                raise OutOfBoundsError(f"{format_place(place)} names {address}, which this tool may not reach.")

    def _collect_address_arguments(self, node: dict[str, Any]) -> dict[str, Any]:
        if isinstance(properties := node.get("properties"), dict):
            self._declared.update(name for name, schema in properties.items() if _declares_address(schema))
        return node


def _declares_address(schema: object) -> bool:
    if not isinstance(schema, dict):
        return False
    members = [
        member for key in ("anyOf", "oneOf", "allOf") if isinstance(schema.get(key), list) for member in schema[key]
    ]
    return schema.get("format") in ADDRESS_FORMATS or any(map(_declares_address, [schema.get("items"), *members]))


def _parse_network(text: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        return None


def _parse_name_pattern(text: str) -> re.Pattern[str] | None:
    if text == "*":
        return re.compile(".+")
    try:
        parts = NAME_PATTERN.fullmatch(to_ascii(text))
    except ValueError:
        return None
    if not parts or parts["domain"].rpartition(".")[2].isdigit():
        return None
    wild = parts["wild"] or ""
    before = {"**.": r".+\.", ".": r"(.+\.)?"}.get(wild) or re.escape(wild).replace(r"\*", "[^.]*")
    return re.compile(before + re.escape(parts["domain"]))
