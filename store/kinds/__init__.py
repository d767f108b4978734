"""The list of the vendor-neutral kinds. Views, comments and every question follow from these declarations."""

from store.kinds.base import Entity
from store.kinds.clients import Application, Client, ClientApplication
from store.kinds.devices import Device, DeviceGroup, DeviceTag, Interface, PendingDevice
from store.kinds.dns import DnsRecord, DynamicDns
from store.kinds.firewall import AddressObject, Firewall, FirewallRule, PortObject, Zone
from store.kinds.links import Lag, McLagDomain, Port, SwitchStack, Wan
from store.kinds.networks import Network, PortForward, Route
from store.kinds.policies import (
    FirewallPolicy,
    HitCount,
    Mention,
    Override,
    PolicyAssignment,
    Undeployed,
    UrlObject,
    Vpn,
)
from store.kinds.profiles import PortProfile, RadiusProfile, RadiusUser, UserGroup, Voucher
from store.kinds.servers import ApiKey, Caller, Licence, Plugin, Ups
from store.kinds.storage import Disk, DiskArray, ParityCheck, PhysicalDisk, Share
from store.kinds.systems_and_sites import Health, Setting, Site, System
from store.kinds.traffic_rules import AclRule, ContentFilter, NatRule, ObjectPolicy, PolicyRoute, QosRule, TrafficRule
from store.kinds.wireless import ApGroup, NeighbourAp, Radio, Wlan
from store.kinds.workloads import Container, DockerNetwork, Vm

# What is referred to comes before what refers to it, as far as possible: a poll is stored in this order.
# Answers list kinds in this order too.
KINDS: tuple[type[Entity], ...] = (
    # Controllers and their sites.
    Site,
    System,
    Mention,
    # What rules and settings refer to.
    Network,
    Zone,
    AddressObject,
    PortObject,
    UrlObject,
    UserGroup,
    RadiusProfile,
    PortProfile,
    ApGroup,
    # Equipment.
    Device,
    Port,
    Radio,
    Wan,
    Lag,
    SwitchStack,
    McLagDomain,
    DeviceTag,
    PendingDevice,
    # What a firewall manager keeps.
    DeviceGroup,
    Interface,
    Override,
    FirewallPolicy,
    PolicyAssignment,
    Vpn,
    Undeployed,
    # Wi-Fi and clients.
    Wlan,
    Client,
    Application,
    ClientApplication,
    NeighbourAp,
    # Rules.
    Firewall,
    FirewallRule,
    PortForward,
    NatRule,
    AclRule,
    TrafficRule,
    QosRule,
    ContentFilter,
    ObjectPolicy,
    # Routing, names, accounts and health.
    Route,
    PolicyRoute,
    DnsRecord,
    DynamicDns,
    RadiusUser,
    Voucher,
    Setting,
    Health,
    HitCount,
    # A server's storage.
    DiskArray,
    ParityCheck,
    Disk,
    PhysicalDisk,
    Share,
    # The rest of a server.
    DockerNetwork,
    Container,
    Vm,
    Plugin,
    Ups,
    Licence,
    Caller,
    ApiKey,
)
