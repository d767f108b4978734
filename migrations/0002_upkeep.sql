-- When it was found missing from the config; NULL while it is collected.
ALTER TABLE internal.controller ADD COLUMN retired_at TIMESTAMPTZ;

-- How many samples an hourly rollup stands for; NULL for one that is as it was taken.
ALTER TABLE internal.sample ADD COLUMN merged SMALLINT;

-- How far each job of retention has got: 'rollup' and 'history'.
CREATE TABLE internal.upkeep (
    job VARCHAR NOT NULL,
    done_to TIMESTAMPTZ NOT NULL
);
