"""Small random range games, and any range game as a tree that lists every deal."""

from fractions import Fraction
from itertools import combinations

import numpy as np

from regretless import games


class RandomRules:
    """Every kind of node and leaf, with types that hold no card, one or two."""

    def __init__(self, seed, offset=0):
        rng = self.rng = np.random.default_rng(seed)
        self.offset, self.held = offset, [(0, 0), (1, 1), (2, 2), (2, 1), (0, 2)][seed % 5]
        self.pack, self.kinds, self.strengths = "abcdefg", [], {}
        for count in self.held:
            pool = list(map("".join, combinations(self.pack, count))) if count else list("VWXYZ")
            self.kinds.append({str(k): int(rng.integers(1, 5)) for k in rng.permutation(pool)[:5]})
        self.root = self.grow(0, 0)

    def grow(self, depth, dealt):
        rng = self.rng
        if depth == 5 or (depth > 1 and rng.random() < 0.3):
            stake, plus = rng.integers(-3, 6, 2).tolist()
            matrix = rng.integers(-4, 5, (5, 5)) + self.offset
            plus += self.offset
            return None, [plus, games.Showdown(stake, plus), matrix][rng.integers(3)]
        who = [0, 1, 0, 1, games.CHANCE, games.DEAL][rng.integers(6 if dealt < 2 else 5)]
        if who == games.DEAL:
            return who, {None: self.grow(depth + 1, dealt + 1)}
        names = ["up", "down 1", "down 2"][: 2 if who == games.CHANCE else rng.integers(1, 4)]
        return who, {name: self.grow(depth + 1, dealt) for name in names}

    def node(self, state):
        node = self.root
        for action in state:
            node = node[1][action]
        return node

    def types(self, player):
        return self.kinds[player]

    def cards(self, kind):
        return [card for card in kind if card in self.pack]

    def deck(self):
        return self.pack

    def strength(self, kind, board):
        return self.strengths.setdefault((kind, board), int(self.rng.integers(3)))

    def start(self):
        return ()

    def player(self, state):
        return self.node(state)[0]

    def actions(self, state):
        return list(self.node(state)[1])

    def chances(self, state):
        return {"up": 0.25, "down 1": 0.75}

    def after(self, state, action):
        return (*state, action)

    def payoff(self, state):
        return self.node(state)[1]


class Listed:
    """`Rules` for the same game. An information set is named "type|line"."""

    def __init__(self, rules, pot=0):
        self.rules, self.pot = rules, pot
        self.kinds = [list(rules.types(player)) for player in (0, 1)]

    def start(self):
        return None, (), (), self.rules.start()

    def player(self, state):
        who = self.rules.player(state[3]) if state[0] else games.CHANCE
        return games.CHANCE if who == games.DEAL else who

    def chances(self, state):
        pair, board, _, own = state
        cards = self.rules.cards
        if pair is None:
            first, second = map(self.rules.types, (0, 1))
            apart = [(a, b) for a in first for b in second if not {*cards(a)} & {*cards(b)}]
            weights = {(a, b): Fraction(first[a]) * Fraction(second[b]) for a, b in apart}
        elif self.rules.player(own) == games.DEAL:
            gone = {*cards(pair[0]), *cards(pair[1]), *board}
            weights = {card: Fraction(1) for card in self.rules.deck() if card not in gone}
        else:
            return self.rules.chances(own)
        total = sum(weights.values())
        return {outcome: weight / total for outcome, weight in weights.items()}

    def actions(self, state):
        return self.rules.actions(state[3])

    def information(self, state):
        return f"{state[0][self.player(state)]}|{' '.join(state[2])}"

    def after(self, state, action):
        pair, board, line, own = state
        if pair is None:
            return action, board, line, own
        if self.rules.player(own) == games.DEAL:
            return pair, (*board, action), (*line, action), self.rules.after(own, None)
        return pair, board, (*line, action), self.rules.after(own, action)

    def payoffs(self, state):
        pair, board, _, own = state
        won = self.rules.payoff(own)
        if isinstance(won, games.Showdown):
            first, second = (self.rules.strength(kind, board) for kind in pair)
            won = won.plus + won.stake * ((first > second) - (first < second))
        elif np.ndim(won):
            won = won[self.kinds[0].index(pair[0]), self.kinds[1].index(pair[1])].item()
        return won, self.pot - won


def on_tree(tree, solution):
    """Return a range game's solution as a profile of its listed tree."""
    found = [{}, {}]
    for player, line, kind, action, probability in list(solution._rows())[1:]:
        own = found[solution.players.index(player)]
        own.setdefault(f"{kind}|{line}", {})[action] = probability
    return [{n: own[n] for n in names} for own, names in zip(found, tree.infosets, strict=True)]
