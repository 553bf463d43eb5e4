"""Finding the hosts that a call's arguments name, by parsing only: no DNS lookup or connection is made.

URL parsers disagree on odd spellings, and the tool's parser is not known. So an ambiguous address is refused.
"""

import re
from collections.abc import Collection, Iterator
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from fieldkit.guard.arguments import OutOfBoundsError, Place, format_place, shorten

HOST_WORDS = "host|host_?name|domain|domain_?name|fqdn|server|origin|proxy|site|website|ip|(ip|host|server)_?addr(ess)?"
URL_WORDS = "url|uri|href|link|endpoint|webhook"
ADDRESS_NAME = re.compile(rf"(^|[\W_])({HOST_WORDS}|{URL_WORDS})(e?s)?[\d_]*$")
WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")

# Browsers' parsers need no slashes after these schemes, take `\` for `/`, and skip tabs and line breaks anywhere.
OPENS_AS_URL = re.compile(
    r"[\x00- ]*+((https?|wss?|ftp|file):\S|[a-z][a-z0-9+.-]*+://|[/\\]{2,}+[^\s/\\.]*+\.\S)", re.I
)
SKIPPED = dict.fromkeys(b"\t\r\n")
URL_IN_TEXT = re.compile(r"(?<![a-z0-9+.-])[a-z0-9+.-]*+://|\bhttps?:(?=\S)|(?<=[(\"'=])//[\w-]++\.", re.I)
WORD = re.compile(r"\S+")
CLOSING_PUNCTUATION = ".,;:!)}>\"'`"
LOCAL_PATH = re.compile(r"/(?![/\\])[^\s\\]*")
ADDRESS = re.compile(
    r"((?P<scheme>[a-zA-Z][a-zA-Z0-9+.-]*)://)?(?P<host>\[[0-9a-fA-F:.]+\]|[^\s/?#\\@:%\[\]]+)(:(?P<port>[0-9]{1,5}))?"
    r"(?P<path>/[^?#]*)?([?#].*)?",
    re.DOTALL,
)
NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
READ_AS_IPV4 = re.compile(r"(^|\.)([0-9]+|0x[0-9a-f]*)$")
MAX_HOST_LENGTH = 254
MAX_ADDRESS_LENGTH = 8192

Host = str | IPv4Address | IPv6Address


class Address(NamedTuple):
    scheme: str  # empty for a bare host
    host: Host
    port: int | None
    path: str

    def __str__(self) -> str:
        host = f"[{self.host}]" if isinstance(self.host, IPv6Address) else self.host
        port = "" if self.port is None else f":{self.port}"
        return shorten(f"{self.scheme and self.scheme + '://'}{host}{port}{self.path}")


def find_addresses(value: object, declared: Collection[str], place: Place = ()) -> Iterator[tuple[Place, Address]]:
    """Every address in the arguments, and where it is. Raises `OutOfBoundsError` at one that is ambiguous.

    `declared` are the names of arguments that hold an address although they do not sound like one.
    """
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _find_in_text(key, place)
            if _holds_address(key, member, declared):
                yield from _find_in_address_argument(member, value.get("port"), (*place, key))
            yield from find_addresses(member, declared, (*place, key))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from find_addresses(member, declared, (*place, index))
    elif isinstance(value, str):
        yield from _find_in_text(value, place)


def _holds_address(key: str, value: object, declared: Collection[str]) -> bool:
    if key.lower().endswith("endpoint") and isinstance(value, str) and LOCAL_PATH.fullmatch(value):
        return False
    return key in declared or ADDRESS_NAME.search(WORD_BREAK.sub("_", key[-40:]).lower()) is not None


def _find_in_address_argument(value: object, port: object, place: Place) -> Iterator[tuple[Place, Address]]:
    if isinstance(value, list):
        for index, member in enumerate(value):
            yield from _find_in_address_argument(member, port, (*place, index))
    elif type(value) in (str, int, float) and (text := str(value)):
        if re.fullmatch(r"[0-9a-fA-F:.]+", text) and text.count(":") > 1:
            text = f"[{text}]"
        address = _parse_address(text, place)
        if port is not None:
            if not re.fullmatch(r"[0-9]{1,5}", str(port)):
                raise OutOfBoundsError(f"The port beside {format_place(place)} must be a whole number.")
            yield place, address._replace(port=int(str(port)))
        if port is None or address.port is not None:
            yield place, address


def _find_in_text(text: str, place: Place) -> Iterator[tuple[Place, Address]]:
    if OPENS_AS_URL.match(text.translate(SKIPPED)):
        yield place, _parse_address(text, place)  # a tool may parse all of it, spaces included
    for start in URL_IN_TEXT.finditer(text):
        if word := WORD.match(text, start.start()):
            yield place, _parse_address(word[0] if "/.." in word[0] else word[0].rstrip(CLOSING_PUNCTUATION), place)


def _parse_address(text: str, place: Place) -> Address:
    if len(text) > MAX_ADDRESS_LENGTH:
        raise OutOfBoundsError(
            f"{format_place(place)} holds an address of more than {MAX_ADDRESS_LENGTH:,} characters."
        )
    parts = ADDRESS.fullmatch(text)
    if not parts or (host := parse_host(parts["host"])) is None:
        raise OutOfBoundsError(
            f"{format_place(place)} holds {shorten(text)!r}, whose host is unclear. Write it as https://host/path."
        )
    port = int(parts["port"]) if parts["port"] else None
    return Address((parts["scheme"] or "").lower(), host, port, parts["path"] or "")


def parse_host(text: str) -> Host | None:
    """An IP address in its usual form, or a name in lower-case ASCII. None for anything else."""
    try:
        if text.startswith("["):
            return IPv6Address(text[1:-1])
        name = to_ascii(text)
        if READ_AS_IPV4.search(name):
            return IPv4Address(name)
    except ValueError:
        return None
    return name if NAME.fullmatch(name) else None


def to_ascii(name: str) -> str:
    """Raises `ValueError` for a name that IDNA would respell, since its versions do that differently."""
    name = name.lower().removesuffix(".")
    if len(name) > MAX_HOST_LENGTH:
        raise ValueError(name)
    if name.isascii():
        return name
    encoded = name.encode("idna")
    if encoded.decode("idna") != name:
        raise ValueError(name)
    return encoded.decode()
