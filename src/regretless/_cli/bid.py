"""`regretless bid`."""

from typing import Annotated

from cyclopts import Parameter

from regretless._cli import options
from regretless._cli.exits import Exit
from regretless._cli.options import Amount, File, Output, Reading
from regretless._cli.terminal import say, show_table
from regretless._core.errors import InputError, whole
from regretless._report.markets import bidding
from regretless.markets._bidding import read_auctions, replay_bids
from regretless.markets._bidding.auctions import amount

_QUESTION = Parameter(group=options.QUESTION)
_Column = Annotated[str | None, Parameter(group=options.READING)]


def bid(
    log: File,
    /,
    *,
    budget: Annotated[float, _QUESTION],
    history: Annotated[str | None, _QUESTION, Parameter(allow_leading_hyphen=True)] = None,
    episode: Annotated[int | None, _QUESTION] = None,
    method: Annotated[str, _QUESTION] = "auto",
    max_bid: Amount = None,
    price: _Column = None,
    value: _Column = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Replay budgeted bidders on past second-price auctions, beside the best in hindsight.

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
    history
        An earlier log to learn from. Without it, bidders learn from earlier rows.
    episode
        Renew the budget after this many auctions.
    method
        The bidder to report on: dual_pacing (the default), fluid_program (the default with
        --history), dynamic_program, trace_pacing, linear_bid or constant_bid.
    max_bid
        The highest bid.
    price
        The column of prices.
    value
        The column of values.
    """
    amount("--budget", budget)
    options.require_amounts(max_bid=max_bid)
    if episode is not None:
        whole("--episode", episode, 1)
    if log == history == "-":
        raise InputError("Only one of the log and --history can be standard input.")
    output.prepare(log, history or log)
    how = {"price": price, "value": value, **options.given(reading)}
    auctions = read_auctions(log, **how)
    past = None if history is None else read_auctions(history, **how)
    result = replay_bids(
        auctions, budget, history=past, episode=episode, method=method, max_bid=max_bid
    )

    def show() -> None:
        header, *rows = bidding.table(result.solution)
        show_table(header, rows, labels=1)
        say()
        for line in (*result.solution.notes, bidding.promise(result)):
            say(line)

    output.deliver(result.to_dict, result.solution._rows, show, lambda: bidding.page(result, log))
    return Exit.ANSWERED
