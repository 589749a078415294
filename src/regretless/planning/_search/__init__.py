"""Adaptive search: which test to run next, to find the true hypothesis at least cost."""

from regretless.planning._model.search import DecisionTree, SearchNode, SearchProblem
from regretless.planning._search.question import adaptive_search
from regretless.planning._search.tables import read_search
from regretless.planning._search.words import wordle

__all__ = [
    "DecisionTree",
    "SearchNode",
    "SearchProblem",
    "adaptive_search",
    "read_search",
    "wordle",
]
