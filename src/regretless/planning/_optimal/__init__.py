"""`optimal_policy`: the best policy of a known model, and the audit of any other."""

from regretless._core.question import Question
from regretless.planning._optimal.audit import check
from regretless.planning._optimal.methods import METHODS
from regretless.planning._optimal.view import view

QUESTION = Question(
    methods=METHODS,
    view=view,
    check=check,
    meaning="How much better the best of all policies would do than this one.",
)
