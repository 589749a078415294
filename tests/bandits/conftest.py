import pytest


@pytest.fixture(autouse=True)
def _repeatable(fixed_entropy):
    """Policies made without a seed behave the same on every run of the tests."""
