"""Who may reach the server: the token, and the addresses that need none."""

import base64
import hashlib
import hmac
import ipaddress
import os
import re

from regretless._core.errors import InputError
from regretless._io.source import PathName, open_source

TOKEN_VARIABLE = "REGRETLESS_TOKEN"

_WELL_FORMED = re.compile(r"[!-~]{16,1024}")
_HOST_HEADER = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([^:\[\]]+))(?::\d*)?")
_RECIPE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


class Token:
    """A shared secret. Only its digest is kept, so no repr or traceback can show it."""

    def __init__(self, secret: str, origin: str) -> None:
        secret = secret.strip()
        if not _WELL_FORMED.fullmatch(secret):
            raise InputError(
                f"{origin} must hold only the token: 16 to 1,024 ASCII characters with no "
                f"spaces. {_RECIPE}"
            )
        self._digest = hashlib.sha256(secret.encode()).digest()

    def is_in(self, authorization: str, *, allow_basic: bool) -> bool:
        """Say whether an Authorization header has the token, as a bearer token or a password."""
        scheme, _, credentials = authorization.partition(" ")
        offered = credentials.strip().encode()
        if allow_basic and scheme.lower() == "basic":
            try:
                offered = base64.b64decode(offered, validate=True).partition(b":")[2]
            except ValueError:
                return False
        elif scheme.lower() != "bearer":
            return False
        # Digests are of one length, so the time taken does not reveal the token's length either.
        return hmac.compare_digest(hashlib.sha256(offered).digest(), self._digest)


def find_token(file: PathName | None) -> Token | None:
    """Read the token from a file, else from the environment. An empty one is an error."""
    if file is not None:
        try:
            text = open_source(file).text()
        except InputError:
            # The name is not repeated, as it may be the token itself, given by mistake.
            raise InputError(
                f"--token-file must name a readable text file that holds the token. {_RECIPE}"
            ) from None
        return Token(text, "The file of --token-file")
    secret = os.environ.get(TOKEN_VARIABLE)
    return None if secret is None else Token(secret, TOKEN_VARIABLE)


def is_loopback(host: str) -> bool:
    """Judge by the text alone: what any other name resolves to is up to someone else."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def names_loopback(host_header: str) -> bool:
    """Say whether a Host header, with or without a port, names this machine.

    >>> [names_loopback(host) for host in ("[::1]:8000", "LOCALHOST", "localhost.example")]
    [True, True, False]
    """
    found = _HOST_HEADER.fullmatch(host_header)
    return found is not None and is_loopback(found[1] or found[2])


def permitted_address(host: str, token: Token | None) -> str:
    """Return the address to bind, or refuse one that others could reach without a token."""
    host = host.strip().removeprefix("[").removesuffix("]")
    if token is None and not is_loopback(host):
        raise InputError(
            f"--host {host!r} is not a loopback address, so it needs a token. "
            f"Set {TOKEN_VARIABLE} or give --token-file. {_RECIPE}"
        )
    if not host:
        raise InputError("--host is empty. Give an address, or 0.0.0.0 for all of them.")
    return "127.0.0.1" if host.lower() == "localhost" else host
