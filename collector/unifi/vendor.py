"""What the config and the commands need to know about UniFi Network."""

from collector.base.vendor import Vendor
lazy from collector.unifi.source import UnifiSource

UNIFI = Vendor(
    name="unifi",
    source_class=lambda: UnifiSource,
    requests_per_minute=300,
    sign_in_methods=(("api_key",), ("username", "password")),
    page_path_pattern=r"/(proxy/network|network|manage|login|protect|settings|admins|setup|unifi-api|api)(/.*)?$",
    own_config_keys=("console",),
    address_advice="A console listens on 443, UniFi OS Server on 11443 and a stand-alone controller on 8443.",
    rights_advice="Give the account or key view-only access to the Network application, on every site.",
    username_prompt="User name of a local, view-only account (leave empty to use an API key)",
)
