"""Gambit's .nfg format for strategic games, with a list of payoffs or a list of outcomes."""

import math
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from regretless._io.labels import counted
from regretless._io.numbers import BadItem, NumberBuffer
from regretless._io.options import require_cells
from regretless._io.source import Source
from regretless._numerics.arrays import Indices, row_blocks
from regretless._numerics.exact import Numbers
from regretless.games._formats.cells import build, require_players
from regretless.games._formats.gambit import STRING, Scanner, braced, exact_text, quote, words
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame

_OUTCOME = re.compile(rf'[\s,]*+\{{\s*+{STRING}([^{{}}"]*+)\}}', re.DOTALL)
_BATCH = 1 << 14


def read_nfg(source: Source) -> StrategicGame:
    """Read either layout."""
    scanner = Scanner(source)
    for tokens in (["NFG"], ["1"], ["R", "D"]):
        scanner.expect("the header NFG 1 R", *tokens)
    title = scanner.string("the title")
    players = scanner.strings("the players' names")
    require_players(scanner.place(), len(players))
    shape, actions = _strategies(scanner, len(players), source.max_cells)
    if scanner.at_string():
        scanner.string("the comment")
    if scanner.accept("{"):
        outcomes = _outcomes(scanner, len(players), source.max_cells)
        payoffs = outcomes[_outcome_numbers(scanner, math.prod(shape), len(outcomes.floats))]
    else:
        payoffs = scanner.remaining_numbers(math.prod(shape) * len(players), "payoffs")
    # Players change fastest, then the first player's strategy, and so on.
    payoffs = payoffs.rearranged(lambda array: array.reshape(*shape[::-1], len(players)).T)
    return build(
        source.name,
        [payoffs[player] for player in range(len(players))],
        ["Read a Gambit .nfg file."],
        zero_sum=False,
        players=players,
        actions=actions,
        title=title,
    )


def _strategies(
    scanner: Scanner, players: int, max_cells: int
) -> tuple[list[int], list[list[str]] | None]:
    place = scanner.place()
    scanner.expect("{ and the players' strategies", "{")
    actions = None
    if scanner.peek() == "{":
        actions = [scanner.strings(f"the strategies of player {i + 1}") for i in range(players)]
        shape = list(map(len, actions))
    else:
        shape = [scanner.integer(f"player {i + 1}'s number of strategies") for i in range(players)]
    if 0 in shape:
        raise scanner.error(f"player {shape.index(0) + 1} has no strategy. Give each at least one.")
    scanner.expect(f"}} after the strategies of {counted(players, 'player')}", "}")
    require_cells(place, math.prod(shape) * players, max_cells)
    return shape, actions


def _outcomes(scanner: Scanner, players: int, max_cells: int) -> Numbers:
    """Return a row of payoffs per outcome, after a row of zeros for outcome 0."""
    buffer = NumberBuffer()
    buffer.extend(["0"] * players)
    matches = _outcome_matches(scanner)
    while batch := list(islice(matches, _BATCH)):
        texts: list[str] = []
        for match in batch:
            own = words(match[1])
            if len(own) != players:
                problem = f"the outcome has {counted(len(own), 'payoff')}. Give one per player."
                raise scanner.error(problem, match.start(1))
            texts += own
        require_cells(scanner.name, buffer.size + len(texts) - players, max_cells)
        try:
            buffer.extend(texts)
        except BadItem as bad:
            outcome, player = divmod(bad.position, players)
            position = scanner.word_position(player, batch[outcome].start(1))
            raise scanner.error(bad.problem, position) from None
    scanner.expect('} or a whole outcome such as { "name" 3, 1 }', "}")
    return buffer.numbers().rearranged(lambda array: array.reshape(-1, players))


def _outcome_matches(scanner: Scanner) -> Iterator[re.Match[str]]:
    while match := _OUTCOME.match(scanner.text, scanner.position):
        scanner.position = match.end()
        yield match


def _outcome_numbers(scanner: Scanner, cells: int, outcomes: int) -> Indices:
    start = scanner.position
    numbers = scanner.remaining_numbers(cells, "outcome numbers").floats
    wrong = (numbers < 0) | (numbers >= outcomes) | (numbers != np.floor(numbers))
    if wrong.any():
        first = int(wrong.argmax())
        raise scanner.error(
            f"there is no outcome {numbers[first]:.15g}. Use a number from 0 to {outcomes - 1}.",
            scanner.word_position(first, start),
        )
    return numbers.astype(np.int64)


def nfg_text(game: StrategicGame) -> Iterator[str]:
    """Yield the file piece by piece, with a line of payoffs per combination of actions."""
    yield f"NFG 1 R {quote(game.title)} {braced(game.players)}\n\n{{\n"
    yield "".join(f"{braced(actions)}\n" for actions in game.actions)
    yield '}\n""\n\n'
    for block in row_blocks(game.shape[-1], math.prod(game.shape[:-1])):
        columns = [_payoff_texts(table, block) for table in game._tables]
        yield "".join(f"{' '.join(line)}\n" for line in zip(*columns, strict=True))


def _payoff_texts(table: Payoffs, block: slice) -> list[str]:
    numbers = table.numbers[..., block]
    items = (numbers.floats if numbers.source is None else numbers.source).T.ravel().tolist()
    texts = list(map(exact_text, items))
    if table.sign > 0:
        return texts
    return [text[1:] if text[0] == "-" else "-" * (text != "0") + text for text in texts]
