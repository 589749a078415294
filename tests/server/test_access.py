"""Tokens and addresses. No test here opens a socket or looks up a name."""

import socket

import pytest

from regretless._core.errors import InputError
from regretless._server.access import Token, find_token, names_loopback, permitted_address

SECRET = "correct-horse-battery"


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """If a refusal broke, the test would fail here, before anything was bound."""

    def fail(*arguments, **options):
        pytest.fail("the network was used")

    monkeypatch.setattr(socket.socket, "bind", fail)
    monkeypatch.setattr(socket, "getaddrinfo", fail)
    monkeypatch.delenv("REGRETLESS_TOKEN", raising=False)


@pytest.mark.parametrize(
    "host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example", "127.0.0.1.example"]
)
def test_other_addresses_are_refused_without_a_token(cli, tmp_path, host):
    code, output, errors = cli("serve", tmp_path / "none.db", "--host", host)
    assert (code, output) == (2, "")
    assert "needs a token" in errors


def test_what_is_permitted():
    hosts = ["localhost", "127.0.0.1", "[::1]"]
    assert [permitted_address(host, None) for host in hosts] == ["127.0.0.1", "127.0.0.1", "::1"]
    assert permitted_address("192.0.2.1", Token(SECRET, "")) == "192.0.2.1"


@pytest.mark.parametrize("header", ["", "localhost:80@a.example", "a.example:80", "[::]", "[::1"])
def test_hosts_that_are_not_this_machine(header):
    assert not names_loopback(header)


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["", "\n", " \r\n\r\n"])
def test_a_token_file_however_it_was_saved(tmp_path, monkeypatch, encoding, ending):
    monkeypatch.setenv("REGRETLESS_TOKEN", "the-file-comes-before-this")
    (tmp_path / "token").write_bytes((SECRET + ending).encode(encoding))
    token = find_token(tmp_path / "token")
    assert token.is_in(f"Bearer {SECRET}", allow_basic=False)
    assert not token.is_in("Bearer the-file-comes-before-this", allow_basic=False)


@pytest.mark.parametrize("secret", ["", "hunter2", "two words of enough length", "é" * 20])
def test_a_poor_token_is_an_error_that_does_not_quote_it(monkeypatch, secret):
    monkeypatch.setenv("REGRETLESS_TOKEN", secret)
    with pytest.raises(InputError, match="REGRETLESS_TOKEN must hold") as caught:
        find_token(None)
    assert not secret or secret not in str(caught.value)


def test_a_token_given_in_place_of_its_file_is_not_printed(cli):
    code, _, errors = cli("serve", "none.db", "--token-file", SECRET)
    assert code == 2
    assert "--token-file must name" in errors
    assert SECRET not in errors
