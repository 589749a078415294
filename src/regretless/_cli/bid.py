"""`regretless bid`, and `verify` for its answers."""

from collections.abc import Iterator
from typing import Annotated

from cyclopts import Parameter

from regretless._cli.audits import deliver_audit
from regretless._cli.exits import Exit
from regretless._cli.terminal import say, show_table
from regretless._core.certificate import format_bound
from regretless._core.errors import InputError, whole
from regretless._core.result import Row
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Output, Reading
from regretless._report.markets import bidding
from regretless.markets._bidding import AuctionLog, BidReplay, read_auctions, replay_bids
from regretless.markets._bidding.auctions import amount
from regretless.markets._bidding.audit import check_bids, read_bids

_QUESTION = Parameter(group=options.QUESTION)
_UNUSED = Parameter(show=False)
_Column = Annotated[str | None, Parameter(group=options.READING)]


def bid(
    log: File,
    /,
    *,
    budget: Annotated[float, _QUESTION],
    history: Annotated[str | None, _QUESTION, Parameter(allow_leading_hyphen=True)] = None,
    episode: Annotated[int | None, _QUESTION] = None,
    max_bid: Amount = None,
    method: Annotated[str, _QUESTION] = "auto",
    price: _Column = None,
    value: _Column = None,
    second_price: Annotated[bool, Parameter(group=options.READING)] = False,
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
    second_price
        Every price, 0 included, is the least bid that wins, though it looks like a payment.
    """
    _require_terms(budget, episode, max_bid)
    if log == history == "-":
        raise InputError("Only one of the log and --history can be standard input.")
    output.prepare(log, history or log)
    how = {"price": price, "value": value, "second_price": second_price, **options.given(reading)}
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

    output.deliver(
        lambda: result.to_dict() | {"read_as": list(auctions.notes)},
        lambda: _bids(auctions, result.solution),
        show,
        lambda: bidding.page(result, log),
    )
    return Exit.ANSWERED


def _require_terms(budget: float | None, episode: int | None, max_bid: float | None) -> None:
    if budget is not None:
        amount("--budget", budget)
    options.require_amounts(max_bid=max_bid)
    if episode is not None:
        whole("--episode", episode, 1)


def _bids(log: AuctionLog, found: BidReplay) -> Iterator[Row]:
    yield "auction", "bid", "won", "paid"
    for row, (offer, price) in enumerate(
        zip(found.bids.tolist(), log.prices.tolist(), strict=True), 1
    ):
        yield (row, offer, "yes", price) if offer >= price else (row, offer, "no", 0)


def verify(
    log: File,
    answer: File,
    /,
    *,
    budget: Amount = None,
    episode: Annotated[int | None, _QUESTION] = None,
    max_bid: Amount = None,
    tol: Amount = None,
    history: Annotated[str | None, _UNUSED] = None,
    method: Annotated[str, _UNUSED] = "auto",
    price: _Column = None,
    value: _Column = None,
    second_price: Annotated[bool, Parameter(group=options.READING)] = False,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Audit bids from anywhere: do they keep to the budget, and how much value do they forgo?

    Parameters
    ----------
    log
        The log of auctions.
    answer
        The JSON or CSV that bid writes, or a table with a row per auction and a column named bid.
    budget
        The money for the whole log, or for each episode. By default, what the JSON records.
    episode
        Renew the budget after this many auctions. With no --budget, what the JSON records.
    max_bid
        The highest bid that passes.
    tol
        The most value that may be forgone against hindsight. By default any amount passes.
    price
        The column of prices.
    value
        The column of values.
    second_price
        Every price, 0 included, is the least bid that wins, though it looks like a payment.
    """
    _require_terms(budget, episode, max_bid)
    options.require_amounts(tol=tol)
    if log == answer == "-":
        raise InputError("Only one of the log and the answer can be standard input.")
    output.prepare(log, answer)
    how = options.given(reading)
    auctions = read_auctions(log, price=price, value=value, second_price=second_price, **how)
    stated = read_bids(answer, **{name: how[name] for name in how.keys() - {"sheet"}})
    if budget is None:
        budget, episode = stated.get("budget"), episode or stated.get("episode")
    if budget is None:
        raise InputError("The answer records no budget. Give --budget.")
    audit = check_bids(auctions, stated, budget, episode=episode, max_bid=max_bid, tol=tol)
    conclusion = f"The bids {'pass' if audit.passed else 'do not pass'}."
    if (bound := audit.certificate.bound) is not None:
        conclusion += (
            f" They keep to the budget, and even hindsight could win at most {format_bound(bound)} "
            "more value."
        )
    return deliver_audit("replay_bids", audit, conclusion, bidding.MEANING, output, auctions.notes)
