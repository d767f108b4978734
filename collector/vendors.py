"""The list of the types of controller that can be polled."""

from collector.base.vendor import Vendor
from collector.fmc.vendor import FMC
from collector.unifi.vendor import UNIFI
from collector.unraid.vendor import UNRAID

# By the value of `type` in the config.
VENDORS: dict[str, Vendor] = {
    UNIFI.name: UNIFI,
    UNRAID.name: UNRAID,
    FMC.name: FMC,
}
