"""Checks a controller's section of the config, by the rules of its vendor."""

import ipaddress
import re
from typing import Self
from urllib.parse import SplitResult, urlsplit

from pydantic import ValidationInfo, field_validator, model_validator

from collector.base.credentials import SECRETS, secret_keys
from collector.base.settings import SourceSettings
from collector.base.vendor import Vendor
from collector.vendors import VENDORS


class ControllerSettings(SourceSettings):
    """A controller's settings, checked."""

    @property
    def vendor(self) -> Vendor:
        """The vendor that `type` names."""
        return VENDORS[self.type]

    @property
    def seconds_per_request(self) -> float:
        """The shortest time between two requests: as configured, or else at the vendor's usual pace."""
        return 60 / (self.requests_per_minute or self.vendor.requests_per_minute)

    @field_validator("type")
    @classmethod
    def _check_type(cls, text: str) -> str:
        """Return the name of a known vendor."""
        name = text.strip().lower()
        if name not in VENDORS:
            raise ValueError(f"choose from: {', '.join(VENDORS)}")
        return name

    @field_validator("url")
    @classmethod
    def _check_url(cls, text: str, info: ValidationInfo) -> str:
        """Return the controller's base address, without the path of any web page that was copied along with it."""
        url = _split_url(text.strip())
        if url is None:
            raise ValueError('give the address of the controller, such as "https://unifi.example.net:8443"')
        if "@" in url.netloc:
            raise ValueError("take the user name and password out of it, and set username and password")
        path = url.path
        # The type is missing if it did not pass its own check.
        if "type" in info.data:
            path = re.sub(VENDORS[info.data["type"]].page_path_pattern, "", path, flags=re.IGNORECASE)
        return f"{url.scheme}://{url.netloc}{path.rstrip('/')}"

    @field_validator("fingerprint")
    @classmethod
    def _check_fingerprint(cls, text: str) -> str:
        """Return the bare hex digits of a fingerprint, as a browser or openssl shows it."""
        # This strips a label such as "SHA256 Fingerprint=", and the separators between the digits.
        digits = re.sub(r"^sha-?256( fingerprint)?[=:]|[:\s-]", "", text.strip().lower())
        if not re.fullmatch("[0-9a-f]{64}", digits):
            raise ValueError("give the certificate's SHA-256 fingerprint: 64 hex digits, with or without colons")
        return digits

    @field_validator("replacement")
    @classmethod
    def _check_replacement(cls, text: str) -> str:
        """Return the code that accepts new hardware as this controller."""
        code = text.strip().lower()
        if not re.fullmatch("[0-9a-f]{8}", code):
            raise ValueError("give the code of eight characters that the collector printed when it refused the poll")
        return code

    @model_validator(mode="after")
    def _check_keys_together(self) -> Self:
        """Refuse keys that are each valid, but do not go together."""
        self._check_vendor_keys()
        self._check_trust()
        self._check_sign_in_method()
        return self

    def _check_vendor_keys(self) -> None:
        """Refuse a key that belongs to another type of controller."""
        other_keys = self.model_fields_set - set(self.vendor.own_config_keys)
        for vendor in VENDORS.values():
            if foreign_keys := other_keys & set(vendor.own_config_keys):
                raise ValueError(f'{min(foreign_keys)} is only for type = "{vendor.name}"')

    def _check_trust(self) -> None:
        """Refuse two ways to trust a certificate, and plain HTTP that was not asked for."""
        trust_keys = [key for key in ("fingerprint", "ca_file", "insecure") if getattr(self, key)]
        if len(trust_keys) > 1:
            raise ValueError(f"{' and '.join(trust_keys)} are different ways to trust a certificate; keep one")
        url = urlsplit(self.url)
        if url.scheme != "http" or self.insecure:
            return
        if trust_keys:
            raise ValueError(f"{trust_keys[0]} needs a url that starts with https://")
        if not _is_loopback(url.hostname or ""):
            raise ValueError("url would send credentials unencrypted; use https://, or set insecure = true")

    def _check_sign_in_method(self) -> None:
        """Refuse credentials that are not exactly one of the vendor's ways to sign in.

        Each way is the config keys that it needs, such as ("api_key",) or ("username", "password").
        """
        given = {"username"} if self.username else set()
        for secret in SECRETS:
            keys = secret_keys(self, secret)
            if len(keys) > 1:
                raise ValueError(f"{' and '.join(keys)} are both set; keep one")
            if keys:
                given.add(secret)
        methods = self.vendor.sign_in_methods
        if any(given == set(method) for method in methods):
            return
        choices = ", or ".join(" and ".join(method) for method in methods)
        if len(methods) > 1:
            choices = f"either {choices}"
        raise ValueError(f"set {choices} (a secret can also be given as <name>_env or <name>_file)")


def _split_url(text: str) -> SplitResult | None:
    """Return the parts of a web address, or None if it is not one. Without a scheme, it is taken for HTTPS."""
    if re.search(r"\s", text):
        return None
    try:
        url = urlsplit(text if "://" in text else f"https://{text}")
        is_address = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return None
    return url if is_address else None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
