"""What the config and the commands need to know about Cisco's FMC."""

from collector.base.vendor import Vendor
lazy from collector.fmc.source import FmcSource

FMC = Vendor(
    name="fmc",
    source_class=lambda: FmcSource,
    requests_per_minute=100,
    sign_in_methods=(("username", "password"), ("token",)),
    page_path_pattern=r"/(api|ui|ddd|platinum|login\.cgi)(/.*)?$",
    own_config_keys=("page_size",),
    address_advice="Use the address and port of the web UI, usually 443.",
    rights_advice="Add the missing menu to the account's role. Deployments and undeployed changes need the right to "
    "deploy; the audit log and health each have a permission of their own.",
    username_prompt="User name of an account that nothing else uses (leave empty for a cloud FMC's token)",
    secret_without_username="token",
    has_one_session_per_user=True,
)
