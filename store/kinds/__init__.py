"""The vendor-neutral kinds. Views, comments and every question follow from these declarations."""

from store.kinds.base import Entity
from store.kinds.clients import Client
from store.kinds.devices import Device
from store.kinds.networks import Network, PortForward, Wlan
from store.kinds.systems import Site, System

KINDS: tuple[type[Entity], ...] = (Site, System, Device, Network, Wlan, PortForward, Client)
