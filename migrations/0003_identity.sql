-- The id that the controller's software gives itself, where it has one.
ALTER TABLE internal.controller ADD COLUMN instance_id VARCHAR;

-- The other name under which the same controller is collected; NULL unless this is a second history of it.
ALTER TABLE internal.controller ADD COLUMN same_as VARCHAR;

-- Where a log has narrowed earliest_at and latest_at: the window between the two polls. Otherwise NULL.
ALTER TABLE internal.change ADD COLUMN polled_after TIMESTAMPTZ;
ALTER TABLE internal.change ADD COLUMN polled_before TIMESTAMPTZ;
