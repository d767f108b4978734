"""The rule evaluator, which is the same for every vendor."""
