"""One self-contained HTML page of what changed, made from the same analysis as the tools' answers.

`page.py` gathers each section from a file of its own, and fills in the templates.
"""
