"""Choose an answer by vote, or from pairwise judgments."""

from regretless.answers._voting.minimax import MinimaxWinner, minimax_winner
from regretless.answers._voting.question import Vote, vote
from regretless.answers._voting.spelling import final_answer, normalize

__all__ = ["MinimaxWinner", "Vote", "final_answer", "minimax_winner", "normalize", "vote"]
