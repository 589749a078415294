"""Choose an answer by vote, or from pairwise judgments."""

from regretless.answers._voting.extraction import final_answer
from regretless.answers._voting.minimax import MinimaxWinner, minimax_winner
from regretless.answers._voting.question import Vote, vote
from regretless.answers._voting.spelling import normalize

__all__ = ["MinimaxWinner", "Vote", "final_answer", "minimax_winner", "normalize", "vote"]
