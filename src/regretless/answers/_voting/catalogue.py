"""The ways to vote."""

from regretless._core.catalogue import Listing

_COUNTS, _SCORES = "votes behind the leader", "score behind the leader"
_VOTES = (
    ("majority", "answers", "Wang et al. 2022", _COUNTS),
    ("weighted", "answers with scores or weights", "Li et al. 2022", _SCORES),
    ("best_of_n", "answers with scores", "Cobbe et al. 2021", _SCORES),
    ("beta", "samples of one model", "Aggarwal et al. 2023", "nothing"),
    ("lossless", "samples of one model", "Wang et al. 2022", _COUNTS),
    ("sequential", "samples of one model", "Ville 1939", "the model's most likely answer"),
    ("model_switch", "samples of several models", "Chen et al. 2025", "nothing"),
)
RULES = tuple(name for name, *_ in _VOTES)

METHODS = (
    *(
        Listing(
            name=name,
            question="vote",
            source=source,
            follows="after",
            accepts=accepts,
            certifies=certifies,
        )
        for name, accepts, source, certifies in _VOTES
    ),
    Listing(
        name="maximal_lottery",
        question="minimax_winner",
        source="Swamy et al. 2024",
        follows="after",
        accepts="pairwise preferences",
        certifies="the best rival's winning margin",
    ),
)
