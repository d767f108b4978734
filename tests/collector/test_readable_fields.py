"""Whatever a vendor's own documents type as an enumeration, a number or a date is stored readably."""

import json
import re
from re import _parser as regex_parser

import pytest

from collector.base.scrubbing import Scrubber
from collector.fmc.vocabulary import VOCABULARY as FMC_VOCABULARY
from collector.unifi.vocabulary import VOCABULARY as UNIFI_VOCABULARY
from store.secrets.fingerprints import Fingerprinter, is_fingerprint
from tests.rig import RECORDINGS, VENDORS, needs_recordings

fingerprint = Fingerprinter(b"key")
UNIFI = Scrubber(UNIFI_VOCABULARY, fingerprint)
FMC = Scrubber(FMC_VOCABULARY, fingerprint)

UNIFI_LISTS = "device-tags|switching/(lags|switch-stacks|mc-lag-domains)"
FMC_LISTS = (
    "object/(networkaddresses|hosts|networks|ranges|wildcards|fqdns|networkgroups|dynamicobjects|protocolportobjects"
    "|icmpv[46]objects|portobjectgroups|urls|urlgroups|securityzones|interfacegroups)"
    "|policy/(accesspolicies|prefilterpolicies|ftdnatpolicies|ftds2svpns)"
    "|/(accessrules|prefilterrules|defaultactions|natrules|manualnatrules|autonatrules|endpoints|ikesettings)"
    "|/(physical|sub|etherchannel|vlan|bridgegroup|redundant|loopback|virtualtunnel)interfaces"
    "|routing/ipv[46]staticroutes|/ftddevicehapairs|/ftddevicecluster|/devicegrouprecords"
)


def hidden(scrubber, samples):
    """Return the paths at which one of the sample values is not stored as it is."""
    return {".".join(path) for path, value in samples if is_fingerprint(scrubber.value_of(".".join(path), value))}


def defined_fields(definition, path=()):
    """Yield the path and the pattern of each field in one of UniFi's field definitions."""
    if isinstance(definition, dict):
        for name, inner in definition.items():
            yield from defined_fields(inner, (*path, name))
    elif isinstance(definition, list):
        for inner in definition:
            yield from defined_fields(inner, path)
    else:
        yield path, definition


def shortest_match(parsed):
    """Return a text that matches a parsed pattern, or None if the pattern allows free text."""
    text = ""
    for operation, argument in parsed:
        match str(operation):
            case "LITERAL":
                part = chr(argument)
            case "AT":
                part = ""
            case "IN":
                part = first_of_class(argument)
            case "SUBPATTERN":
                part = shortest_match(argument[-1])
            case "BRANCH":
                choices = [shortest_match(choice) for choice in argument[1]]
                part = None if None in choices else next(filter(None, choices), "")
            case "MAX_REPEAT":
                least, _, inner = argument
                part = shortest_match(inner)
                part = part and part * least
            case _:
                part = None
        if part is None:
            return None
        text += part
    return text


def first_of_class(members):
    """Return a member of a character class, or None if the class has a range of letters or is negated."""
    characters = []
    for operation, argument in members:
        if str(operation) == "LITERAL":
            characters.append(chr(argument))
        elif str(operation) == "RANGE" and chr(argument[0]).isdigit():
            characters.append(chr(argument[0]))
        elif str(argument) == "CATEGORY_DIGIT":
            characters.append("1")
        else:
            return None
    return characters[0]


def defined_samples():
    """Yield a value for each field whose pattern allows only certain words or digits."""
    for file in sorted((RECORDINGS / "field-definitions-9.5.21").iterdir()):
        for path, pattern in defined_fields(json.loads(file.read_text())):
            sample = shortest_match(regex_parser.parse(pattern))
            # Booleans are not sent as text.
            if sample and sample not in ("true", "false"):
                words = pattern.split("|") if re.fullmatch(r"[\w|-]+", pattern) else [sample]
                for word in filter(None, words):
                    yield (path[1:] if file.stem == "Setting" else path), word


def typed_samples(document, schema, path=(), trail=frozenset()):
    """Yield a value for each enumeration, number and date below a schema of an OpenAPI document."""
    if reference := schema.get("$ref"):
        if reference not in trail:
            target = document
            for step in reference.split("/")[1:]:
                target = target.get(step, {})
            yield from typed_samples(document, target, path, trail | {reference})
        return
    subtypes = [{"$ref": reference} for reference in schema.get("discriminator", {}).get("mapping", {}).values()]
    for inner in [*schema.get("allOf", ()), *schema.get("oneOf", ()), *subtypes]:
        yield from typed_samples(document, inner, path, trail)
    if "items" in schema:
        yield from typed_samples(document, schema["items"], path, trail)
    for name, inner in schema.get("properties", {}).items():
        # A reference is stored as its target's id, and these frame the object.
        if name not in ("links", "metadata", "paging") or document["info"]["title"].startswith("UniFi"):
            yield from typed_samples(document, inner, (*path, name), trail)
    if schema.get("type") in ("integer", "number"):
        yield path, 7
    elif schema.get("format") in ("date", "date-time"):
        yield path, "2027-03-01"
    elif schema.get("type") != "boolean":
        for word in schema.get("enum", ()):
            yield path, word


def listed_samples(file, lists):
    """Return the samples of the rows of some lists in an OpenAPI document."""
    document = json.loads(file.read_text())
    samples = []
    for route, operations in document["paths"].items():
        if re.search(f"({lists})$", route):
            answer = operations["get"]["responses"]["200"]
            schema = answer.get("schema") or answer["content"]["application/json"]["schema"]
            samples += [(path[1:], value) for path, value in typed_samples(document, schema) if len(path) > 1]
    return samples


@needs_recordings
def test_unifis_defined_words_and_numbers_are_readable_except_a_pin():
    samples = list(defined_samples())
    assert len({path for path, _ in samples}) > 400
    assert hidden(UNIFI, samples) == {"lte_sim_pin"}


@needs_recordings
def test_the_integration_apis_typed_fields_are_readable():
    samples = [sample for file in (RECORDINGS / "openapi").iterdir() for sample in listed_samples(file, UNIFI_LISTS)]
    assert (("peers", "role"), "TOP") in samples
    assert hidden(UNIFI, samples) == set()


@needs_recordings
@pytest.mark.parametrize("name", ["fmc_onprem_swagger2_get.json", "cdfmc_openapi3_get.json"])
def test_ciscos_typed_fields_are_readable(name):
    samples = listed_samples(VENDORS / "fmc" / "data" / "spec" / name, FMC_LISTS)
    # These two name an object's class, and are taken out before it is scrubbed. The one exception has its own test.
    samples = [(path, value) for path, value in samples if path[-1] not in ("type", "refType")]
    assert len({path for path, _ in samples}) > 100
    assert hidden(FMC, samples) == set()
