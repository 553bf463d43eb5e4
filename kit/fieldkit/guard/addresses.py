"""Finding the hosts that a call's arguments name, by reading alone: nothing is looked up or connected to.

URL parsers disagree on odd spellings, and the tool's parser is not known. So an address is read only if they all agree.
"""

import re
from collections.abc import Collection, Iterator
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from fieldkit.guard.arguments import OutOfBoundsError, Place, brief, named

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
MAX_HOST = 254
MAX_ADDRESS = 8192

Host = str | IPv4Address | IPv6Address


class Address(NamedTuple):
    scheme: str  # empty for a bare host
    host: Host
    port: int | None
    path: str

    def __str__(self) -> str:
        host = f"[{self.host}]" if isinstance(self.host, IPv6Address) else self.host
        port = "" if self.port is None else f":{self.port}"
        return brief(f"{self.scheme and self.scheme + '://'}{host}{port}{self.path}")


def addresses(value: object, declared: Collection[str], place: Place = ()) -> Iterator[tuple[Place, Address]]:
    """Every address in the arguments, and where it is. Raises `OutOfBoundsError` at one that is ambiguous.

    `declared` are the names of arguments that hold an address although they do not sound like one.
    """
    if isinstance(value, dict):
        for key, member in value.items():
            yield from ((place, address) for address in _in_text(key, place))
            if _holds_address(key, member, declared):
                yield from _in_named(member, value.get("port"), (*place, key))
            yield from addresses(member, declared, (*place, key))
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from addresses(member, declared, (*place, index))
    elif isinstance(value, str):
        yield from ((place, address) for address in _in_text(value, place))


def _holds_address(key: str, value: object, declared: Collection[str]) -> bool:
    if key.lower().endswith("endpoint") and isinstance(value, str) and LOCAL_PATH.fullmatch(value):
        return False
    return key in declared or ADDRESS_NAME.search(WORD_BREAK.sub("_", key[-40:]).lower()) is not None


def _in_named(value: object, port: object, place: Place) -> Iterator[tuple[Place, Address]]:
    if isinstance(value, list):
        for index, member in enumerate(value):
            yield from _in_named(member, port, (*place, index))
    elif type(value) in (str, int, float) and (text := str(value)):
        if re.fullmatch(r"[0-9a-fA-F:.]+", text) and text.count(":") > 1:
            text = f"[{text}]"
        address = _read(text, place)
        if port is not None:
            if not re.fullmatch(r"[0-9]{1,5}", str(port)):
                raise OutOfBoundsError(f"The port beside {named(place)} must be a whole number.")
            yield place, address._replace(port=int(str(port)))
        if port is None or address.port is not None:
            yield place, address


def _in_text(text: str, place: Place) -> Iterator[Address]:
    if OPENS_AS_URL.match(text.translate(SKIPPED)):
        yield _read(text, place)  # a tool may parse all of it, spaces included
    for start in URL_IN_TEXT.finditer(text):
        if word := WORD.match(text, start.start()):
            yield _read(word[0] if "/.." in word[0] else word[0].rstrip(CLOSING_PUNCTUATION), place)


def _read(text: str, place: Place) -> Address:
    if len(text) > MAX_ADDRESS:
        raise OutOfBoundsError(f"{named(place)} holds an address of more than {MAX_ADDRESS:,} characters.")
    parts = ADDRESS.fullmatch(text)
    if not parts or (host := read_host(parts["host"])) is None:
        raise OutOfBoundsError(
            f"{named(place)} holds {brief(text)!r}, whose host is unclear. Write it as https://host/path."
        )
    port = int(parts["port"]) if parts["port"] else None
    return Address((parts["scheme"] or "").lower(), host, port, parts["path"] or "")


def read_host(text: str) -> Host | None:
    """An IP address in its usual form, or a name in lower-case ASCII. None for anything else."""
    try:
        if text.startswith("["):
            return IPv6Address(text[1:-1])
        name = in_ascii(text)
        if READ_AS_IPV4.search(name):
            return IPv4Address(name)
    except ValueError:
        return None
    return name if NAME.fullmatch(name) else None


def in_ascii(name: str) -> str:
    """Raises `ValueError` for a name that IDNA would respell, since its versions do that differently."""
    name = name.lower().removesuffix(".")
    if len(name) > MAX_HOST:
        raise ValueError(name)
    if name.isascii():
        return name
    encoded = name.encode("idna")
    if encoded.decode("idna") != name:
        raise ValueError(name)
    return encoded.decode()
