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
    where = urlsplit(url).netloc
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            problem = f"the certificate of {where} is not trusted ({cause.verify_message})"
            return ControllerError(f"{problem}. If this is your controller, {_how_to_pin(url)}")
        if "Fingerprints did not match" in str(cause):
            problem = f"the certificate of {where} does not match the configured fingerprint"
            return ControllerError(f"{problem}. If it was replaced on purpose, {_how_to_pin(url)}")
    for cause in causes:
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return TransientError(f"TLS with {where} failed ({cause.reason}); is this its HTTPS port?")
        if isinstance(cause, socket.gaierror):
            return TransientError(f"cannot find the host {where}")
        if isinstance(cause, DecodeError):
            return ReadError("the answer's compression is damaged")
        if isinstance(cause, OSError) and isinstance(cause.errno, int) and not isinstance(cause, ssl.SSLError):
            return TransientError(f"cannot reach {where}: {os.strerror(cause.errno).lower()}")
    if isinstance(error, requests.Timeout):
        return TransientError(f"cannot reach {where}: timed out")
    return TransientError(f"the connection to {where} broke off ({type(error).__name__})")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _how_to_pin(url: str) -> str:
    if fingerprint := fingerprint_of(url):
        return f'put this line in its section of the config: fingerprint = "{fingerprint}"'
    return "set its fingerprint or ca_file in the config"
