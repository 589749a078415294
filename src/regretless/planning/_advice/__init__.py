"""Advice for a person who may ignore it."""

from regretless.planning._advice.learner import AdviceLearner
from regretless.planning._advice.question import advise
from regretless.planning._model.advice import Advice

__all__ = ["Advice", "AdviceLearner", "advise"]
