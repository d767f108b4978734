"""The `yesternet` program: its commands, its config file, the HTML report and notifications."""
