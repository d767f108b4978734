"""Whatever Unraid's schema types as an enumeration, a number or a date is stored readably."""

import json

import graphql

from store.secrets.fingerprints import is_fingerprint
from tests.rig import VENDORS, needs_recordings, places

TYPED = {"Int", "Float", "BigInt", "Port", "DateTime"}


def typed_field_names():
    names = set()
    for file in (VENDORS / "unraid" / "data" / "schema").glob("*.graphql"):
        definitions = graphql.parse(file.read_text()).definitions
        enumerations = {node.name.value for node in definitions if isinstance(node, graphql.EnumTypeDefinitionNode)}
        for node in definitions:
            for field in node.fields if isinstance(node, graphql.ObjectTypeDefinitionNode) else ():
                if graphql.print_ast(field.type).strip("[]!") in TYPED | enumerations:
                    names.add(field.name.value)
    return names


@needs_recordings
def test_no_typed_field_is_stored_as_a_fingerprint(rig):
    rig.poll()
    stored = [
        json.loads(text) for (text,) in rig.sql("SELECT attributes FROM internal.entity WHERE attributes NOTNULL")
    ]
    names = typed_field_names()
    typed = [(name, holder[name]) for holder, name in places(stored) if name in names]
    assert {"portssh", "warning"} & {name for name, _ in typed}
    assert [name for name, value in typed if is_fingerprint(value)] == []
