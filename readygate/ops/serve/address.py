"""Where the server listens, and the names by which it can be reached there."""

import errno
import os
import socket
from ipaddress import ip_address

import click
import ifaddr


def listen(host: str, port: int, loopback_only: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError) as error:
        raise click.UsageError(f"--host {host!r} is neither an address nor a known host name.") from error
    family, *_, address = min(found)  # IPv4, if there is a choice
    if loopback_only and not ip_address(address[0]).is_loopback:
        raise click.UsageError("The demo signs anyone in, so it listens on loopback only. Leave out --host.")
    everywhere = address[0] == "::"
    try:
        return socket.create_server(address, family=family, dualstack_ipv6=everywhere)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise click.ClickException(f"Port {port} is in use. Choose another with --port.") from error
        raise click.ClickException(f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}.") from error


def names(host: str, bound_to: str) -> list[str]:
    """What a browser's address bar may hold for a server bound to an address. The first is the one for links."""
    if ip_address(bound_to).is_unspecified:
        ips = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips)
        own = [ip_address(ip if isinstance(ip, str) else ip[0]) for ip in ips]
        own.sort(key=lambda address: (address.is_loopback or address.is_link_local, address.version))
        found = [*map(str, own), socket.gethostname()]
    else:
        found = [host.strip("[]"), bound_to]
    return [f"[{name}]" if ":" in name else name.lower() for name in dict.fromkeys(found)]


def add_to(variable: str, *items: str) -> None:
    os.environ[variable] = ",".join(filter(None, [os.environ.get(variable), *items]))


def publish(host: str, listener: socket.socket) -> None:
    """Tell the settings, which are yet to be read, where the server listens."""
    bound_to, port = listener.getsockname()[:2]
    found = names(host, bound_to)
    add_to("READYGATE_HOSTS", *found)
    if not os.environ.get("READYGATE_URL"):
        os.environ["READYGATE_URL"] = f"http://{found[0]}:{port}"
