-- When it was found missing from the config; NULL while it is collected.
ALTER TABLE internal.controller ADD COLUMN retired_at TIMESTAMPTZ;

-- How many samples an hourly rollup stands for; NULL for one that is as it was taken.
ALTER TABLE internal.sample ADD COLUMN merged SMALLINT;

-- How far each job of retention has got: 'rollup' and 'history'.
CREATE TABLE internal.upkeep (
    job VARCHAR NOT NULL,
    done_to TIMESTAMPTZ NOT NULL
);

-- A copy of the field `online`, so that questions about presence need not read years of documents.
ALTER TABLE internal.entity ADD COLUMN online BOOLEAN;
ALTER TABLE internal.closed_version ADD COLUMN online BOOLEAN;
UPDATE internal.entity SET online = (fields->>'online')::BOOLEAN WHERE contains(fields, '"online":');
UPDATE internal.closed_version SET online = (fields->>'online')::BOOLEAN WHERE contains(fields, '"online":');

CREATE OR REPLACE VIEW internal.version AS
SELECT * EXCLUDE (digest), NULL::TIMESTAMPTZ AS valid_to FROM internal.entity
UNION ALL BY NAME
SELECT * FROM internal.closed_version;
