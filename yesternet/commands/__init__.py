"""The commands, each in a file of its name. `questions.py` makes those that ask a question."""
