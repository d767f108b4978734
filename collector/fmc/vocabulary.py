"""Which of the FMC's fields are stored as they are, and which are hidden as secrets."""

import re

from collector.base.scrubbing import Vocabulary

UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)

# Fields whose text is stored as it is. Any other text is stored as a fingerprint.
_HARMLESS = """
    action actionForNonSupportedEngines applicationFilters applications applicationTypes authenticationType authType
    automaticPreSharedKeyLength categories category clusterMode communityAttribute communityTagToAdvertiseLearntRoutes
    connectionType date days description dnsResolution duplex effectiveEndDateTime effectiveStartDateTime
    encapsulationPorts encKeyGenerationScheme endTag enforceHexBasedPreSharedKeyOnly fecMode flowControlSend ftdMode
    hostName icmpType ifname inspectionMode interfaceMode interfacePollTimeUnit interfaceSelection ipAddress
    ipAddressAssignmentType ipsecMode lacpMode lacpRate license_caps loadBalancing localIdentityType logicalName mode
    name natType netmask otherServerOptions.option pathMonitoring.type peerHoldTimeUnit peerPollTimeUnit peerType
    performanceTier port portMode pppAuth prefix productivities protocol rangeEndDay rangeStartDay recurrenceType
    reputation risks ruleType securityLevel serviceProtocol snortEngine speed startTag status syslogSeverity tags
    tunnelType url vpdnGroupName
"""
VOCABULARY = Vocabulary(
    harmless=frozenset(_HARMLESS.split()),
    secret=re.compile(r"(?i).*(key|secret|natID|keyString)"),
    id_name=re.compile(".*"),
    id_text=UUID,
    ordered=frozenset(),
    keyed_by={},
    # A short number in `code` is an ICMP code, and no secret.
    forms={"code": re.compile("[0-9]{1,3}")},
)
