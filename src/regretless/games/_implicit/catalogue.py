"""The methods for games that are known through functions."""

from typing import Any

from regretless._core.question import Method, Proposer
from regretless.games._implicit.descent import nash_loss_descent
from regretless.games._implicit.double_oracle import double_oracle
from regretless.games._implicit.matching import sampled_regret_matching

DOUBLE_ORACLE: Proposer[Any, Any] = Method(
    name="double_oracle",
    question="oracle_nash",
    run=double_oracle,
    source="McMahan, Gordon and Blum 2003",
    follows="after",
    accepts="two-player zero-sum games given by best-response functions",
    certifies="total regret, on the oracles' word",
)
SAMPLED: tuple[Proposer[Any, Any], ...] = tuple(
    Method(
        name=propose.__name__,
        question="sampled_nash",
        run=propose,
        source=source,
        follows="after",
        accepts="games with any number of players, given by a simulator",
        certifies="total regret, with a stated confidence",
    )
    for propose, source in (
        (sampled_regret_matching, "Tammelin 2014"),
        (nash_loss_descent, "Gemp, Marris and Piliouras 2024"),
    )
)
METHODS = (DOUBLE_ORACLE, *SAMPLED)
