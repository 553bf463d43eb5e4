"""Where the server listens, and the names by which it can be reached there."""

import errno
import os
import socket
from ipaddress import ip_address

import click
import ifaddr

from fieldkit.errors import UserError


def listen(host: str, port: int, *, loopback_only: bool) -> socket.socket:
    try:
        candidates = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError) as error:
        raise click.UsageError(f"--host {host!r} is neither an address nor a known host name.") from error
    family, *_, address = min(candidates)  # IPv4, if there is a choice
    if loopback_only and not ip_address(address[0]).is_loopback:
        raise click.UsageError("The demo signs anyone in, so it listens on loopback only. Leave out --host.")
    everywhere = address[0] == "::"
    try:
        return socket.create_server(address, family=family, dualstack_ipv6=everywhere)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Choose another with --port.") from error
        raise UserError(f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}.") from error


def host_names(host: str, bound_to: str) -> list[str]:
    """The host names by which a server bound to this address can be reached. Links use the first."""
    if ip_address(bound_to).is_unspecified:
        ips = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips)
        own = [ip_address(ip if isinstance(ip, str) else ip[0]) for ip in ips]
        own.sort(key=lambda address: (address.is_loopback or address.is_link_local, address.version))
        names = [*map(str, own), socket.gethostname()]
    else:
        names = [host.strip("[]"), bound_to]
    return [f"[{name}]" if ":" in name else name.lower() for name in dict.fromkeys(names)]


def append_to_variable(variable: str, *items: str) -> None:
    os.environ[variable] = ",".join(filter(None, [os.environ.get(variable), *items]))


def export_address(host: str, listener: socket.socket) -> None:
    """Put the server's host names and URL in the environment. Call it before the settings are loaded."""
    bound_to, port = listener.getsockname()[:2]
    names = host_names(host, bound_to)
    append_to_variable("READYGATE_HOSTS", *names)
    if not os.environ.get("READYGATE_URL"):
        os.environ["READYGATE_URL"] = f"http://{names[0]}:{port}"
