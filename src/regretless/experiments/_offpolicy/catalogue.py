"""The estimators of a policy's value. All are computed; the method names the one to report."""

from regretless._core.question import Listing

METHODS = tuple(
    Listing(
        name=name,
        question="evaluate_policy",
        source=source,
        follows="after",
        accepts=accepts,
        certifies="an interval for the policy's mean reward, at any time",
    )
    for name, source, accepts in (
        ("snips", "Swaminathan and Joachims 2015", "logs with the chosen arm's probability"),
        ("ips", "Horvitz and Thompson 1952", "logs with the chosen arm's probability"),
        ("doubly_robust", "Dudik, Langford and Li 2011", "such logs, and a target for every arm"),
    )
)
