"""Where webhooks may go: the operator's list, held against the addresses that are then connected to."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any
from urllib.parse import quote, urlsplit

from django.conf import settings

from invrss_site.errors import InputError

SETTING = "INVRSS_WEBHOOK_HOSTS"
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


@dataclass(frozen=True)
class Destination:
    tls: bool
    host: str
    port: int
    target: str


@dataclass(frozen=True)
class Allowance:
    """One entry of the operator's list: a network, or a name that may hold `*`."""

    hosts: IPv4Network | IPv6Network | str
    port: int | None = None


def destination(url: str) -> Destination:
    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        host = ""
    if not host or parts.scheme not in ("http", "https") or not url.isprintable() or " " in host:
        raise InputError("Give an address such as https://example.org/hook.")
    if "@" in parts.netloc:
        raise InputError("Leave the user and password out of the address. The signature shows who sends.")
    target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe="/?%:@!$&'()*+,;=[]")
    return Destination(parts.scheme == "https", host, port or (443 if parts.scheme == "https" else 80), target)


def allowance(entry: str) -> Allowance:
    with suppress(ValueError):
        return Allowance(ip_network(entry, strict=False))
    with suppress(ValueError):
        parts = urlsplit(f"//{entry}")
        if parts.hostname and parts.netloc == entry and "@" not in entry:
            port = parts.port
            with suppress(ValueError):
                return Allowance(ip_network(parts.hostname), port)
            return Allowance(parts.hostname.encode("idna").decode().rstrip("."), port)
    raise ValueError(f"{SETTING} takes entries like hooks.example.org, 192.0.2.7:8123 or 10.1.0.0/16; it has {entry}.")


def allows(entries: Sequence[str], host: str, port: int, address: str) -> bool:
    """A name counts only at a public address: whoever runs its DNS could point it into the operator's network."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    return not (ip.is_unspecified or ip.is_multicast) and any(
        _is_public(ip) and fnmatchcase(host.rstrip("."), each.hosts)
        if isinstance(each.hosts, str)
        else ip in each.hosts
        for each in map(allowance, entries)
        if each.port in (None, port)
    )


def _is_public(ip: IPv4Address | IPv6Address) -> bool:
    if isinstance(ip, IPv4Address):
        return ip.is_global
    if ip in _NAT64:
        return IPv4Address(ip.packed[-4:]).is_global
    return ip in _GLOBAL_UNICAST and ip.is_global and not ip.sixtofour


def allowed_addresses(to: Destination) -> Sequence[tuple[socket.AddressFamily, Any]]:
    """Connect to these, and never to the name: it might be given another address the next time."""
    if not settings.WEBHOOK_HOSTS:
        raise InputError(f"This server sends no webhooks until its operator sets {SETTING}.")
    try:
        found = socket.getaddrinfo(to.host, to.port, type=socket.SOCK_STREAM)
    except OSError:
        raise InputError(f"No host named {to.host} was found.") from None
    allowed = [
        (each[0], each[4]) for each in found if allows(settings.WEBHOOK_HOSTS, to.host, to.port, str(each[4][0]))
    ]
    if not allowed:
        raise InputError(
            f"This server’s operator has not allowed webhooks to {to.host}, port {to.port}. Ask them to add it to "
            f"{SETTING}: by its name if it is public, and otherwise by its IP address."
        )
    return allowed
