"""The rule evaluator, which is the same for every vendor.

It never tries single packets. It works on whole sets of them, so that "any port from the internet" is one question.
Read it in this order:

    spans.py       `Spans`: a set of numbers, as ranges. addresses.py and services.py turn texts into them.
    traffic.py     `Traffic`: a set of packets, as one `Spans` for each field that a rule can test.
    flow.py        `Flow`: the connections that someone asks about.
    bounds.py      `Bounds`: a set that is only partly known. objects.py resolves named objects to them.
    rules.py       Compiles a stored rule into the traffic that it matches.
    evaluation.py  Runs traffic through rules, and collects a `Judgement`: ALLOW, BLOCK or UNDECIDED.
    model.py       What each vendor must supply: which lists of rules a flow meets.
"""
