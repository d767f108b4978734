"""Finds every firewall that the store knows, whatever its vendor."""

from collections import defaultdict
from collections.abc import Iterable

from analysis.answers.context import Context
from analysis.firewall.engine.model import Firewall, FirewallModel
from analysis.query.network_state import NetworkState
from analysis.text.phrases import listed

_MAX_NAMED_CONTROLLERS = 10


def find_firewalls(state: NetworkState) -> list[Firewall]:
    """Return the firewalls of all controllers."""
    models = controllers_by_model(state.context)
    state.preload(kind for model in models for kind in model.preloaded_kinds)
    firewalls: list[Firewall] = []
    for model, controllers in models.items():
        firewalls += model.find_firewalls(state, controllers)
    return firewalls


def controllers_by_model(context: Context) -> dict[FirewallModel, list[str]]:
    """Return the controllers' names by their firewall model. Sites' gateways come before managed appliances."""
    # False sorts first, and a controller that deploys policies, such as an FMC, is one that manages appliances.
    names = sorted(context.snapshot.controller_types, key=lambda name: context.vendor(name).deploys_policies)
    controllers = defaultdict(list)
    for name in names:
        controllers[context.vendor(name).firewall].append(name)
    return controllers


def note_unmodelled(state: NetworkState, controllers: Iterable[str]) -> None:
    """Add a note to `state.unjudged` if the vendor of any of these controllers has no firewall model.

    The answer prints it after "Not judged:", so that finding nothing in their rules is not taken for approval.
    """
    unmodelled = sorted(name for name in set(controllers) if not state.context.vendor(name).firewall.is_modelled)
    if not unmodelled:
        return
    note = f"what the firewall rules of {listed(unmodelled, _MAX_NAMED_CONTROLLERS)} do: that firewall is not modelled."
    if note not in state.unjudged:
        state.unjudged.append(note)
