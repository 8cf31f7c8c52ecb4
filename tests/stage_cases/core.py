from tests.stage_cases import Case

CASES = [
    Case("mfcc"),
    Case("mfcc", {"level": False, "high": 3800}),
    Case("pool", {"statistics": ["mean", "sd", "max"], "window": 2, "rate": 10, "least": 0.5}),
    Case("pool", {"ahead": 0.5, "rate": 60}),
    Case("pool", {"window": 0.2, "rate": 1}),
    Case("normalise"),
    Case("normalise", {"over": "running", "window": 3}),
    Case("normalise", {"over": "nothing"}),
]
