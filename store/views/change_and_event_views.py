"""Declares the views of changes, events and collection itself, which follow from no kind."""

from store.views.declaration import CONTROLLER, SITE, Output, View

_KIND = Output("kind", "The kind of thing, which is also the name of its view.")
_STATUS = "ok, partial, unsupported, unavailable (a service that is off), forbidden or failed."

LOG_VIEWS = (
    View(
        "change",
        "What differed between polls: one row for an addition, removal or move; one per field for an edit.",
        (
            Output("observed_at", "Start of the poll that saw it; equals the new version's valid_from."),
            Output("earliest_at", "It happened at or after this: the previous good poll, or its time in the log."),
            Output("latest_at", "It happened by this: the end of the read that saw it, or its time in the log."),
            CONTROLLER,
            SITE,
            _KIND,
            Output("key", "The thing's key."),
            Output("name", "The thing's name after the change."),
            Output("op", "added, removed, changed or moved."),
            Output("category", "config (someone set it) or state (it happened)."),
            Output(
                "significance",
                "notable; routine, such as clients coming and going; or upgrade, for a setting that came "
                "or went in the poll that first saw a new controller version.",
            ),
            Output("field", "The column, or a path under attributes; NULL for an addition or removal."),
            Output("old_value", "The value before, with references by name; for a removal, a summary."),
            Output("new_value", "The value after, with references by name; for an addition, a summary."),
            Output("actor", "Who made it, where the controller's log tells."),
            Output(
                "actor_certainty", "certain: the log gives the thing's id. likely: it was matched by time and name."
            ),
        ),
        "internal.change t",
    ),
    View(
        "event",
        "The controllers' logs, notifications and admin activity; reboots and parity checks.",
        (
            Output("occurred_at", "When it happened."),
            CONTROLLER,
            SITE,
            Output("key", "Identifies the event within its controller and site."),
            Output("type", "What sort of event it is."),
            Output("severity", "info, warning, error or critical."),
            Output("message", "What happened, in words."),
            Output(
                "subject",
                "Latest name of the thing that it is about.",
                "coalesce(n.name, t.subject_name, t.subject_key)",
            ),
            Output("subject_key", "That thing's key."),
            Output("actor", "Who did it, if anyone."),
            Output("is_edit", "Whether it records an edit of the configuration."),
            Output("attributes", "Further detail, in the vendor's words."),
        ),
        # The subject's name is looked up by any key that it has had. Grouped, so that no event is repeated.
        "internal.event t LEFT JOIN (SELECT controller, site, key, arg_min(name, entity_id) AS name "
        "FROM internal.any_key GROUP BY ALL) n "
        "ON n.controller = t.controller AND n.site = t.site AND n.key = t.subject_key",
    ),
    View(
        "poll",
        "Every attempt to read a kind from a site. Old ones that went well are thinned to one an hour.",
        (
            Output("started_at", "When the controller's poll began; all kinds in a poll share it."),
            Output("finished_at", "When this kind had been read."),
            CONTROLLER,
            SITE,
            _KIND,
            Output("status", _STATUS),
            Output(
                "error", "Why the status is not ok; or, if it is, that a row without an identifier was passed over."
            ),
        ),
        "internal.poll t",
    ),
    View(
        "gap",
        "Past blind spots: times between two good polls in which polls failed or were not made.",
        (
            Output("started_at", "The last good poll before it."),
            Output("ended_at", "The first good poll after it."),
            CONTROLLER,
            SITE,
            _KIND,
            Output("reason", "The last error in that time, or 'not polled'."),
        ),
        "internal.gap t",
    ),
    View(
        "feed",
        "How fresh each kind is in each site.",
        (
            CONTROLLER,
            SITE,
            _KIND,
            Output("status", f"Of the latest attempt: {_STATUS}"),
            Output("error", "Why the status is not ok."),
            Output("things", "How many there were at the last good poll."),
            Output(
                "passed_over",
                "Rows of that poll that had no identifier, and so are not stored.",
                "coalesce((t.memory->>'passed_over')::BIGINT, 0)",
            ),
            Output("interval_seconds", "How often it is meant to be read."),
            Output("last_attempt_at", "The latest attempt."),
            Output("first_good_at", "The baseline. Nothing is known from before it."),
            Output("last_good_at", "The latest poll whose rows were stored."),
            Output("retired_at", "When its site was removed; NULL while it is collected."),
        ),
        "internal.feed t",
    ),
    View(
        "controller",
        "Every controller that has been polled.",
        (
            CONTROLLER,
            Output("type", "The vendor's product, as in the config file."),
            Output("address_group", "Its `group` in the config file: controllers that share an address space."),
            Output("retired_at", "When it was found missing from the config; NULL while it is collected."),
            Output(
                "same_as",
                "NULL, unless this is a second history of a controller: then its other name. Leave it out of totals.",
            ),
        ),
        "internal.controller t",
    ),
)
