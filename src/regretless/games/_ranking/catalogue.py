"""The methods of `rank`. Each is given the margins between players who are not clones."""

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats
from regretless.games._ranking.nash_averaging import Proposal, nash_averaging
from regretless.games._ranking.self_play import self_play

METHODS: tuple[Proposer[Floats, Proposal], ...] = (
    Method(
        name="nash_averaging",
        question="rank",
        source="Balduzzi et al. 2018",
        follows="after",
        accepts="matches or a win table",
        certifies="edge and entropy",
        run=nash_averaging,
    ),
    Method(
        name="self_play",
        question="rank",
        source="Swamy et al. 2024",
        follows="after",
        accepts="matches or a win table",
        certifies="edge and entropy",
        run=self_play,
        auto=lambda margins: False,
    ),
)
