"""One evaluator of firewall rules, and what each vendor puts before it."""
