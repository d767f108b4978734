from store.kinds.firewall import AddressObject, FirewallRule
from tests.store.batches import write_all


def test_the_names_in_rules_can_be_read_among_thousands_of_objects(store):
    objects = [AddressObject(key=f"object-key-{number:020}", name=f"host-{number:020}") for number in range(10_000)]
    rules = [FirewallRule(key=f"r{number}", sources=[objects[number].key, "10.0.0.1"]) for number in range(2000)]
    write_all(store, {"address_object": objects, "firewall_rule": rules})
    named = dict(store.sql("SELECT key, sources FROM firewall_rule"))
    assert named["r7"] == ["10.0.0.1", objects[7].name]
    assert store.answer("inventory", kind="firewall_rule", where=f"sources={objects[7].name}").total == 1
