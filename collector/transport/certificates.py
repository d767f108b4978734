"""Looks at a controller's certificate with a bare handshake: no request goes to a server that is not yet trusted."""

import hashlib
import socket
import ssl
from urllib.parse import urlsplit

import certifi

_TIMEOUT_SECONDS = 3


def fingerprint_of(url: str) -> str | None:
    """Return the SHA-256 fingerprint of the certificate at an address, or None if there is no handshake."""
    parts = urlsplit(url)
    try:
        pem = ssl.get_server_certificate((parts.hostname or "", parts.port or 443), timeout=_TIMEOUT_SECONDS)
    except OSError, UnicodeError:
        return None
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).digest().hex(":")


def is_trusted(url: str) -> bool:
    """Return whether a public authority vouches for the certificate at an address."""
    parts = urlsplit(url)
    context = ssl.create_default_context(cafile=certifi.where())
    try:
        with socket.create_connection((parts.hostname, parts.port or 443), _TIMEOUT_SECONDS) as plain:
            context.wrap_socket(plain, server_hostname=parts.hostname).close()
    except OSError, UnicodeError:
        return False
    return True
