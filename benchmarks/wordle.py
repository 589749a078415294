"""Wordle on your own word lists: python benchmarks/wordle.py ANSWERS GUESSES [--first WORD]."""

import argparse
import time

from timing import duration, heading, row

from regretless import planning


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", help="a text file of the possible answers")
    parser.add_argument("guesses", help="a text file of the allowed guesses")
    parser.add_argument("--first", default="salet", help="the opening word")
    parser.add_argument("--shortlist", type=int, default=10)
    given = parser.parse_args()
    heading("Method", "Total guesses", "Mean", "Longest game", "Computed lower bound", "CPU time")
    for method in ("most_informative", "search_rollout"):
        started = time.process_time()
        game = planning.wordle(given.answers, given.guesses)
        options = {"first": given.first, "shortlist": given.shortlist, "method": method}
        tree = planning.adaptive_search(game, **options).solution
        seconds, games = time.process_time() - started, tree.costs.values()
        total, longest = f"{sum(games):,.0f}", f"{max(games):.0f}"
        lower = f"{int(tree.lower_bound * len(games) + 0.999):,}"  # Totals are whole numbers.
        row(f"`{method}`", total, f"{tree.expected_cost:.4f}", longest, lower, duration(seconds))


if __name__ == "__main__":
    main()
