"""`regretless bid`."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._io.answers import Answer, audit
from regretless._io.flags import (
    QUESTION,
    READING,
    Amount,
    File,
    Job,
    Reading,
    given,
    require_amounts,
)
from regretless.markets._bidding import replay_bids
from regretless.markets._bidding.model import amount
from regretless.markets._bidding.reading import read_auctions

VERIFY = """Audit bids from anywhere: do they keep to the budget, and how much value do they forgo?

The answer is the JSON or CSV that bid writes, or a table with a row per auction and a column named
bid. With no --budget, the budget and the episodes are those that the JSON records. With no --tol,
any amount of value may be forgone.
"""

_Column = Annotated[str | None, Parameter(group=READING)]


def command(
    log: File,
    /,
    *,
    budget: Amount = None,
    auction: Annotated[Literal["second", "first"] | None, Parameter(group=QUESTION)] = None,
    reveal: Annotated[Literal["all", "wins", "none"], Parameter(group=QUESTION)] = "all",
    history: Annotated[str | None, Parameter(group=QUESTION, allow_leading_hyphen=True)] = None,
    episode: Annotated[int | None, Parameter(group=QUESTION)] = None,
    max_bid: Amount = None,
    method: Annotated[str, Parameter(group=QUESTION)] = "auto",
    price: _Column = None,
    value: _Column = None,
    second_price: Annotated[bool, Parameter(group=READING)] = False,
    reading: Reading = Reading(),
) -> Job:
    """Replay budgeted bidders on past auctions, beside the best in hindsight.

    Give an auction a row, in order: the price that wins it, and its value in any unit.

        price,value
        70,0.0021
        6,0.0033

    Parameters
    ----------
    log
        A .csv, .csv.gz, .tsv, .xlsx or .parquet file, or - for standard input.
    budget
        The money for the whole log, or for each episode, in the unit of the prices.
    auction
        Whether a winner pays the price (second, the default) or its own bid (first).
    reveal
        At first price, which prices a bidder is told afterwards: all, or only those of its wins.
    history
        An earlier log to learn from. Without it, bidders learn from earlier rows.
    episode
        Renew the budget after this many auctions.
    method
        The bidder to report on: dual_pacing (the default), fluid_program (the default with
        --history), dynamic_program, trace_pacing, linear_bid or constant_bid. At first price:
        learnt_shading (the default), dual_pacing or fixed_shading.
    max_bid
        The highest bid.
    price
        The column of prices.
    value
        The column of values.
    second_price
        Every price, 0 included, is the least bid that wins, though it looks like a payment.
    """
    if budget is not None:
        amount("--budget", budget)
    require_amounts(max_bid=max_bid)
    if episode is not None:
        whole("--episode", episode, 1)
    how = {"price": price, "value": value, "second_price": second_price, **given(reading)}
    how["auction"] = auction or "second"
    auctions = read_auctions(log, **how)
    past = None if history is None else read_auctions(history, **how)
    terms: dict[str, Any] = {
        "budget": budget,
        "episode": episode,
        "max_bid": max_bid,
        "auction": how["auction"],
    }

    def ask(**limits: Any) -> Result[Any]:
        if budget is None:
            raise InputError("Give the money to spend, as --budget NUMBER.")
        return replay_bids(auctions, reveal=reveal, history=past, method=method, **terms, **limits)

    def check(answer: Answer, **limits: Any) -> Audit:
        if budget is None and isinstance(saved := answer.data, dict):
            terms.update(budget=saved.get("budget"), episode=episode or saved.get("episode"))
        if auction is None and isinstance(saved := answer.data, dict):
            terms["auction"] = saved.get("auction")
        if terms["budget"] is None:
            raise InputError("The answer records no budget. Give --budget.")
        return audit("replay_bids", auctions, answer, decimal=reading.decimal, **terms, **limits)

    return Job(ask, check, auctions.notes)
