"""Settle, price and bracket claims that no finite evidence proves or refutes."""

import numpy as np

from regretless import markets

SIZE = 1000
SURVIVES = np.exp(-np.cumsum([0, *(1 / j**2 for j in range(1, SIZE))]))


def random_board(rng):
    """Row x starts black with chance 1/x², and after j black cells stays so with exp(-1/j²).

    Rows and cells count from 0 here. One draw fixes a row, as far as the strategies below look.
    """
    luck = rng.random(SIZE)
    return markets.Claim(
        "exists row forall cell",
        lambda row, cell: luck[row] * (row + 1) ** 2 < SURVIVES[cell],
        name="some row is black for ever",
    )


def first(count):
    """The strategy that names 0, 1, ..., count - 1."""
    return lambda turn: range(count)


def outbid(turn):
    """Name a number above all those named so far."""
    return [1 + max((max(numbers) for numbers in turn.moves.values()), default=0)]


def main():
    claim = markets.Claim("forall x exists y", lambda x, y: y > x, name="no largest number")
    game = markets.play_claim(claim, outbid, first(10))
    print(game, markets.check(claim, game).certificate, sep="\n")

    traders = [
        markets.ClaimTrader(
            name, cash=1, demand=markets.belief_demand({claim.name: belief}), strategy=outbid
        )
        for name, belief in (("Ada", 0.9), ("Ben", 0.3))
    ]
    market = markets.ClaimMarket(claim, traders, rng=0)
    print("Prices:", *(f"{float(market.step().prices[claim.name]):.4g}" for _ in range(4)))
    print(market.check().certificate)

    bracket = markets.claim_bracket(
        random_board,
        first(10),
        first(11),
        rival_verifiers=[first(50)],
        rival_falsifiers=[first(50)],
    ).solution
    low, high = bracket.interval
    print(f"Against these rivals: {low:.3f} to {high:.3f}. The truth is 0.2886.")


if __name__ == "__main__":
    main()
