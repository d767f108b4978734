"""Selects, looks up and loads what the store holds.

In most functions here, `at` is the time asked about, and None means now. `where` is an SQL condition
(`sql_builder.Sql`). `internal.entity` has the current version of each entity, `internal.version` every version, and
`internal.identity` every entity ever seen, under its latest key and name. A version keeps its declared columns in
the JSON document `fields`, and what `find` matches in `search` (text) and `spans` (addresses and ports).
"""
