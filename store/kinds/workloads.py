"""The kinds for what runs on a server: containers, their networks and virtual machines."""

from datetime import datetime

from store.kinds.base import Entity, Ip, Mac, Texts, config, fact, quiet, routine
from store.traits import Presence, WellWhen

# The type of event for a container that has restarted between two polls.
RESTART = "restart"


class Container(Entity):
    """A Docker container, known by its name: one that is recreated is the same container."""

    brief = ("state", "exit_code", "health", "image", "network", "ip", "ports", "update_available")
    is_machine = True
    unknown_users = "what other machines ask of it is not collected"
    well_when = WellWhen("state", "running")
    presence = Presence("Running", "Not running")
    overview_position = 70

    image: str | None = config("The image's name and tag; NULL if Docker has only ever given its id.", role="text")
    image_id: str | None = fact("The image that the tag led to, as `docker images` shows it. An update changes it.")
    created_at: datetime | None = fact("When it was last recreated, by an update or an edit of its template.")
    state: str | None = fact("running, exited, paused, restarting or created.")
    health: str | None = fact(
        "healthy or unhealthy when it last ran; NULL if it has no health check, or none has run yet."
    )
    exit_code: int | None = quiet("While it is exited.")
    auto_start: bool | None = config("Whether it starts with the array.")
    network: str | None = config(
        "bridge or host, which use the server's address; or a network of its own.", refers_to="docker_network"
    )
    ip: Ip | None = fact("Its address on that network, or its last. Only one on the LAN is logged.", role="address")
    mac: Mac | None = quiet("Its hardware address there.", role="text")
    addresses: Texts | None = quiet("Its addresses on all its networks.", role="address")
    ports: Texts | None = config(
        "What it publishes, such as 8080->80/tcp, or published when it last ran.", holds="ports"
    )
    published_ports: Texts | None = quiet("The server's side of those.", role="ports")
    exposed_ports: Texts | None = quiet("The ports that it listens on itself.", role="ports")
    update_available: bool | None = routine(
        "Whether a newer image is on offer; NULL until the server has checked this one."
    )


class DockerNetwork(Entity):
    """A network that containers can be on."""

    brief = ("driver", "subnets")
    unknown_users = None

    driver: str | None = config("Such as bridge, host, macvlan or ipvlan.")
    subnets: Texts | None = config("Its networks.", role="address")
    gateways: Texts | None = config("Their routers.", holds="addresses")
    internal: bool | None = config("Whether it is cut off from the outside.")
    ipv6: bool | None = config("Whether it carries IPv6.")


class Vm(Entity):
    """A virtual machine. The API tells nothing of its size or disks."""

    brief = ("state",)
    unknown_users = "what other machines ask of it is not collected"
    well_when = WellWhen("state", "running")
    presence = Presence("Running", "Not running")
    overview_position = 80

    state: str | None = fact("running, shutoff, paused, crashed and so on.")
