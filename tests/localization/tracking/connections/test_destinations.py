"""The decision alone. Nothing here makes a connection or looks up a name."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from invrss_site.errors import InputError
from localization.tracking.connections.webhooks.destinations import allowance, allows, destination

PUBLIC, NAME = "93.184.216.34", "hooks.example.org"
INNER = [
    *("127.0.0.1", "10.1.2.3", "192.168.0.9", "169.254.0.7", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
    *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::10.1.2.3"),
    "2002:a01:203::1",
]


@given(st.ip_addresses())
def test_nothing_is_allowed_by_default(address):
    assert not allows([], NAME, 443, str(address))


@pytest.mark.parametrize("address", INNER)
def test_a_name_never_opens_an_inner_address(address):
    assert not allows([NAME, "*"], NAME, 443, address)


@pytest.mark.parametrize(
    ("entry", "host", "port", "address", "allowed"),
    [
        ("Hooks.Example.org", NAME, 443, PUBLIC, True),
        (NAME, f"{NAME}.other.example", 443, PUBLIC, False),
        ("*.example.org", NAME, 443, PUBLIC, True),
        ("*.example.org", "badexample.org", 443, PUBLIC, False),
        (f"{NAME}:443", NAME, 22, PUBLIC, False),
        ("10.1.0.0/16", "ward", 80, "10.1.2.3", True),
        ("10.1.0.0/16", "ward", 80, "::ffff:10.1.2.3", True),
        ("10.1.0.0/16", "10.1.2.3", 80, "10.2.2.3", False),
        ("10.1.2.3:8123", "ward", 8123, "10.1.2.3", True),
        ("10.1.2.3:8123", "ward", 5432, "10.1.2.3", False),
        ("[fd00::1]:80", "ward", 80, "fd00::1", True),
        ("0.0.0.0/0", "0", 80, "0.0.0.0", False),
    ],
)
def test_an_entry_allows_what_it_names(entry, host, port, address, allowed):
    assert allows([entry], host, port, address) == allowed


@pytest.mark.parametrize("entry", ["https://example.org", "example.org/hook", "10.0.0.0/99", "a:b", "me@example.org"])
def test_an_entry_that_is_no_host_is_named(entry):
    with pytest.raises(ValueError, match="INVRSS_WEBHOOK_HOSTS"):
        allowance(entry)


@pytest.mark.parametrize(
    "url",
    ["example.org", "ftp://example.org", "http://", "http://a:b@example.org", "http://a/\r\nX: 1", "http://a:1e9"],
)
def test_an_unsound_address_is_refused(url):
    with pytest.raises(InputError):
        destination(url)


@given(st.text())
def test_a_path_stays_one_word_of_the_request(path):
    try:
        target = destination(f"https://example.org/{path}").target
    except InputError:
        return
    assert target.isascii() and target.isprintable() and " " not in target
