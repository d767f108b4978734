"""Allows for a controller that leaves secrets out of its answers, as it may for an account that can only view."""

from dataclasses import replace
from typing import Any

from collector.unifi.api import SiteApi, fetch_optional
from store.ingest.listing import Listing

# How deep in a list of rows a secret is looked for.
_MAX_DEPTH = 4
# The attributes that are then missing, and the lists that have such an attribute in their members.
_WITHHELD_ATTRIBUTES = frozenset(
    """
    acct_servers auth_servers x_auth_key x_authorize_loginid x_authorize_transactionkey x_ca_crt x_ca_crts x_ca_key
    x_client_crt x_client_crt_filename x_client_private_key x_client_private_key_filename
    x_client_private_key_password x_dh_key x_element_essid x_element_psk x_facebook_app_secret
    x_facebook_wifi_gw_secret x_google_client_secret x_ippay_terminalid x_ipsec_pre_shared_key
    x_merchantwarrior_apikey x_merchantwarrior_apipassphrase x_merchantwarrior_merchantuuid x_mesh_essid x_mesh_psk
    x_mgmt_key x_openvpn_password x_openvpn_shared_secret_key x_password x_paypal_password x_paypal_signature
    x_paypal_username x_pptpc_password x_private_key x_quickpay_agreementid x_quickpay_apikey x_quickpay_merchantid
    x_secret x_server_crt x_server_key x_shared_client_crt x_shared_client_key x_ssh_auth_password_enabled
    x_ssh_bind_wildcard x_ssh_enabled x_ssh_keys x_ssh_password x_ssh_username x_stripe_api_key x_wan_password
    x_wechat_app_secret x_wechat_secret_key x_wep x_wireguard_private_key
    """.split()  # noqa: SIM905
)


def allow_for_withheld_secrets(api: SiteApi, listing: Listing, rows: list[Any]) -> None:
    """Tell the store that the going and coming of secrets is no edit, if these rows may have had theirs left out."""
    if _are_secrets_withheld(api, rows):
        # The store logs no change for an attribute that enters or leaves this set between two polls.
        named_attributes = listing.comparison.named_attributes | _WITHHELD_ATTRIBUTES
        listing.comparison = replace(listing.comparison, named_attributes=named_attributes)


def _are_secrets_withheld(api: SiteApi, rows: list[Any]) -> bool:
    """Return whether these rows may have secrets that were not sent. Every site has some among its settings.

    If neither the rows nor the settings show a secret, this account is not being sent them.
    """
    if _has_secret(rows):
        return False
    settings = fetch_optional(lambda: api.classic("rest/setting"))
    return bool(settings) and not _has_secret(settings)


def _has_secret(value: Any, depth: int = 0) -> bool:
    """Return whether a JSON value holds text under a name that starts with x_, which is how UniFi marks secrets."""
    if depth == _MAX_DEPTH:
        return False
    if isinstance(value, list):
        return any(_has_secret(member, depth + 1) for member in value)
    if isinstance(value, dict):
        for name, member in value.items():
            if (name.startswith("x_") and isinstance(member, str)) or _has_secret(member, depth + 1):
                return True
    return False
