"""What the config and the commands need to know about Unraid."""

from collector.base.vendor import Vendor
lazy from collector.unraid.source import UnraidSource

UNRAID = Vendor(
    name="unraid",
    source_class=lambda: UnraidSource,
    requests_per_minute=120,
    sign_in_methods=(("api_key",),),
    page_path_pattern=r"/(graphql|login|Dashboard|Main|Shares|Users|Settings|Plugins|Docker|VMs|Apps|Tools)(/.*)?$",
    own_config_keys=("physical_disks", "list_api_keys", "retired_slots"),
    address_advice="Use the address and port of the web UI; with strict SSL, its myunraid.net name.",
    rights_advice="Make a key with the VIEWER role.",
)
