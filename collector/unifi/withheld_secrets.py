"""Tells when the controller leaves secrets out of its answers, as it may for an account that can only view."""

from typing import Any

from collector.base.errors import ControllerError, ReadError
from collector.unifi.api import SiteApi

# The fields that are then missing, and the lists that have such a field in their members.
WITHHELD_FIELDS = frozenset(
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


def are_secrets_withheld(api: SiteApi, rows: list[Any]) -> bool:
    """Return whether these rows may have secrets that were not sent. Every site has some among its settings."""
    if _has_secret(rows):
        return False
    try:
        settings = api.classic("rest/setting")
    except ControllerError:
        raise
    except ReadError:
        return False
    return bool(settings) and not _has_secret(settings)


def _has_secret(value: Any, depth: int = 4) -> bool:
    if depth and isinstance(value, list):
        return any(_has_secret(item, depth - 1) for item in value)
    if depth and isinstance(value, dict):
        return any(
            (name.startswith("x_") and isinstance(item, str)) or _has_secret(item, depth - 1)
            for name, item in value.items()
        )
    return False
