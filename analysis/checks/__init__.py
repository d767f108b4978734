"""The checks whose findings `audit` and `overview` report. `registry.py` lists them all."""
