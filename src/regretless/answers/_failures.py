"""The ways in which asking a model can fail or fall short."""


class EndpointError(RuntimeError):
    """A call to a model failed, or its reply did not hold what was asked for."""


class BudgetSpentError(RuntimeError):
    """The token budget does not cover another call."""


class Approximate(float):
    """A probability for which one of yes and no was not listed. It serves as any other float."""
