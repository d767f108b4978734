"""Tells people what the collector has found, through apprise.

After each publish, `notifier` starts a process for each of the `jobs`, one for each destination in the config. That
process is `sending`. It prepares a message for each of the `topics`, hands it to `delivery`, and saves its `state`.

A destination is one section [notifications.NAME] of the config, with the URL of one service. A topic is one sort of
news, such as "change". A run is one go of a destination's process.
"""
