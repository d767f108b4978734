"""Explains a failed exchange in our own words. The libraries' messages can quote headers and bodies."""

import os
import socket
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import DecodeError

from collector.base.errors import ControllerError, ReadError, TransientError
from collector.transport.certificates import fingerprint_of


def explain(error: Exception, url: str) -> ReadError:
    """Return the error to raise in place of one from `requests`, urllib3 or the socket."""
    causes = list(_causes(error))
    # A wrong certificate comes wrapped in other errors, so it is looked for first.
    for cause in causes:
        if explanation := _explain_certificate(cause, url):
            return explanation
    host = urlsplit(url).netloc
    for cause in causes:
        if explanation := _explain_connection(cause, host):
            return explanation
    if isinstance(error, requests.Timeout):
        return TransientError(f"cannot reach {host}: timed out")
    return TransientError(f"the connection to {host} broke off ({type(error).__name__})")


def _explain_certificate(cause: BaseException, url: str) -> ReadError | None:
    """Return our own error for a certificate that was refused; None for any other cause."""
    host = urlsplit(url).netloc
    if isinstance(cause, ssl.SSLCertVerificationError):
        problem = f"the certificate of {host} is not trusted ({cause.verify_message})"
        return ControllerError(f"{problem}. If this is your controller, {_how_to_pin(url)}")
    if "Fingerprints did not match" in str(cause):
        problem = f"the certificate of {host} does not match the configured fingerprint"
        return ControllerError(f"{problem}. If it was replaced on purpose, {_how_to_pin(url)}")
    return None


def _explain_connection(cause: BaseException, host: str) -> ReadError | None:
    """Return our own error for a failure of TLS, DNS, compression or the network; None for any other cause."""
    # An SSLEOFError only says that the connection was cut, which does not point to a wrong port.
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
        return TransientError(f"TLS with {host} failed ({cause.reason}); is this its HTTPS port?")
    if isinstance(cause, socket.gaierror):
        return TransientError(f"cannot find the host {host}")
    if isinstance(cause, DecodeError):
        return ReadError("the answer's compression is damaged")
    # An SSLError is an OSError too, but its number is not one of the system's.
    if isinstance(cause, OSError) and isinstance(cause.errno, int) and not isinstance(cause, ssl.SSLError):
        return TransientError(f"cannot reach {host}: {os.strerror(cause.errno).lower()}")
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error, then the one that led to it, and so on."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _how_to_pin(url: str) -> str:
    """Return advice on trusting the certificate that this address has now."""
    if fingerprint := fingerprint_of(url):
        return f'put this line in its section of the config: fingerprint = "{fingerprint}"'
    return "set its fingerprint or ca_file in the config"
