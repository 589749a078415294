"""The ways in which asking a model can fail."""


class EndpointError(RuntimeError):
    """A call to a model failed, or its reply did not hold what was asked for."""


class BudgetSpent(RuntimeError):
    """The token budget does not cover another call."""
