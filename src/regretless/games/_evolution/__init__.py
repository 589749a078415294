"""Evolution: replicator paths, and evolutionarily stable strategies."""

from regretless._core.question import Question
from regretless.games._evolution.audit import check
from regretless.games._evolution.methods import PATH, SEARCH
from regretless.games._evolution.model import ReplicatorPath, StableStrategies, TestedMix
from regretless.games._evolution.solving import replicator, stable_strategies
from regretless.games._evolution.view import view

__all__ = ["ReplicatorPath", "StableStrategies", "TestedMix", "replicator", "stable_strategies"]

QUESTION = Question(methods=[PATH, SEARCH], view=view, check=check)
