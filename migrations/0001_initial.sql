-- No table has a key or an index: they multiply the bytes written at each checkpoint.
-- A site of '' means the whole controller; the public views show it as NULL.

-- Each kind's declaration, so that readers need no Python classes.
CREATE TABLE internal.catalogue (
    kind VARCHAR NOT NULL,
    declaration JSON NOT NULL
);

-- A digest of the generated views, which are rebuilt only when it differs.
CREATE TABLE internal.generated (
    digest VARCHAR NOT NULL
);

CREATE TABLE internal.controller (
    controller VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    address_group VARCHAR
);

-- One row for each kind in each site: its freshness, and what the next poll must remember.
CREATE TABLE internal.feed (
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    interval_seconds DOUBLE NOT NULL,
    status VARCHAR NOT NULL,
    error VARCHAR,
    things BIGINT NOT NULL,
    last_attempt_at TIMESTAMPTZ NOT NULL,
    first_good_at TIMESTAMPTZ,
    last_good_at TIMESTAMPTZ,
    retired_at TIMESTAMPTZ,
    memory JSON NOT NULL
);

-- Every thing ever seen, under its latest name. Small ids keep samples and changes compact.
CREATE TABLE internal.identity (
    entity_id INTEGER NOT NULL,
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    name VARCHAR NOT NULL
);

-- Keys that things had before their controller renumbered them. Older versions still refer to these.
CREATE TABLE internal.former_key (
    entity_id INTEGER NOT NULL,
    controller VARCHAR NOT NULL,
    key VARCHAR NOT NULL
);

CREATE VIEW internal.any_key AS
SELECT entity_id, controller, site, kind, key, name FROM internal.identity
UNION ALL
SELECT entity_id, i.controller, site, kind, f.key, name FROM internal.former_key f JOIN internal.identity i USING (entity_id);

-- Current versions live apart from closed ones, so lookups do not slow down as history grows.
CREATE TABLE internal.entity (
    entity_id INTEGER NOT NULL,
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    mac VARCHAR,
    ip VARCHAR,
    search VARCHAR NOT NULL,
    spans STRUCT(field VARCHAR, family UTINYINT, low UHUGEINT, high UHUGEINT, mask UINTEGER)[] NOT NULL,
    fields JSON NOT NULL,
    attributes JSON NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL,
    digest BIGINT
);

CREATE TABLE internal.closed_version (
    entity_id INTEGER NOT NULL,
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    mac VARCHAR,
    ip VARCHAR,
    search VARCHAR NOT NULL,
    spans STRUCT(field VARCHAR, family UTINYINT, low UHUGEINT, high UHUGEINT, mask UINTEGER)[] NOT NULL,
    fields JSON NOT NULL,
    attributes JSON NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL,
    valid_to TIMESTAMPTZ NOT NULL
);

CREATE VIEW internal.version AS
SELECT * EXCLUDE (digest), NULL::TIMESTAMPTZ AS valid_to FROM internal.entity
UNION ALL
SELECT * FROM internal.closed_version;

-- The order of a policy's rules is versioned as one list, so an insertion touches no other rule.
CREATE TABLE internal.rule_order (
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    policy_key VARCHAR NOT NULL,
    policy VARCHAR NOT NULL,
    members INTEGER[] NOT NULL,
    are_passive BOOLEAN[] NOT NULL,
    valid_from TIMESTAMPTZ NOT NULL,
    valid_to TIMESTAMPTZ
);

CREATE VIEW internal.placement AS
SELECT unnest(members) AS entity_id, policy, generate_subscripts(members, 1) AS position,
    unnest(are_passive) AS is_passive, valid_from, valid_to
FROM internal.rule_order;

CREATE TABLE internal.change (
    observed_at TIMESTAMPTZ NOT NULL,
    earliest_at TIMESTAMPTZ NOT NULL,
    latest_at TIMESTAMPTZ NOT NULL,
    entity_id INTEGER NOT NULL,
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    op VARCHAR NOT NULL,
    category VARCHAR NOT NULL,
    significance VARCHAR NOT NULL,
    field VARCHAR,
    old_value VARCHAR,
    new_value VARCHAR,
    -- For references: the ids that were compared, where the values show names.
    old_reference VARCHAR,
    new_reference VARCHAR,
    actor VARCHAR,
    actor_certainty VARCHAR
);

CREATE TABLE internal.poll (
    started_at TIMESTAMPTZ NOT NULL,
    finished_at TIMESTAMPTZ NOT NULL,
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    error VARCHAR
);

CREATE TABLE internal.gap (
    started_at TIMESTAMPTZ NOT NULL,
    ended_at TIMESTAMPTZ NOT NULL,
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE TABLE internal.event (
    occurred_at TIMESTAMPTZ NOT NULL,
    controller VARCHAR NOT NULL,
    site VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    severity VARCHAR NOT NULL,
    message VARCHAR NOT NULL,
    subject_kind VARCHAR,
    subject_key VARCHAR,
    subject_name VARCHAR,
    actor VARCHAR,
    is_edit BOOLEAN NOT NULL,
    is_certain BOOLEAN NOT NULL,
    attributes JSON NOT NULL
);

-- One wide table serves every kind, because each table that a poll touches costs a block at each
-- publish. A kind's declaration says which metric sits in which slot; counters hold deltas.
CREATE TABLE internal.sample (
    sampled_at TIMESTAMPTZ NOT NULL,
    entity_id INTEGER NOT NULL,
    seconds INTEGER,
    counter_1 BIGINT,
    counter_2 BIGINT,
    counter_3 BIGINT,
    counter_4 BIGINT,
    counter_5 BIGINT,
    counter_6 BIGINT,
    gauge_1 DOUBLE,
    gauge_2 DOUBLE,
    gauge_3 DOUBLE,
    gauge_4 DOUBLE,
    gauge_5 DOUBLE,
    gauge_6 DOUBLE
);
