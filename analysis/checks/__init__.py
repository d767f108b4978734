"""The checks whose findings `audit` and `overview` report."""
