"""Fuzz the readers and loaders: `python benchmarks/fuzzing.py TARGET... [--seconds 30]`.

The only allowed outcomes are a valid object and an `InputError`. Anything else, a stall or a
failed allocation included, is printed once for each place and kept as a file, and the run goes on.
Needs atheris and Linux.
"""

import argparse
import contextlib
import io
import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
import zipfile
from functools import cache, partial
from pathlib import Path

import atheris
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
MEMORY, STALL = 4 << 30, 1
ODD = [None, True, 0, -1, 1, 2, 3, 0.5, -0.5, 5e-324, 1e-300, 1e300, 1.7e308, -1e308, 10**6, 10**10]
ODD += [2**63, 10**400, float("nan"), float("inf"), "", "a", "-1", "1/0", "1e999999999", "\ud800"]
ODD += [[], [[]], [0], {}, {"a": 1}]
WORDS = [b"1e999999999", b"1e-400", b"1e308", b"1/0", b"9" * 20, b"9" * 5000, b"nan", b"-1", b"0"]
WORDS += ["²".encode(), "٣".encode(), b'""', b"1000000000", b"{" * 2000, b"[" * 2000, b"\0"]

# Numba cannot compile instrumented functions, so files that hold kernels go without coverage.
COMPILED = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in (ROOT / "src").rglob("*.py")
    if re.search(r"import .*\b(kernel|subroutine|Native)\b", path.read_text())
]
INSTRUMENTED = atheris.instrument_imports(include=["regretless"], exclude=COMPILED)
INSTRUMENTED.__enter__()  # Never left, since many modules load on first use.

from regretless import InputError, bandits, games, markets, planning, sharing  # noqa: E402
from regretless._cli import run as run_command  # noqa: E402
from regretless._io import delimited  # noqa: E402
from regretless._io.records import read_records  # noqa: E402

CLAIM = markets.Claim("forall x exists y", lambda x, y: y > x)


def policy(path):
    made = bandits.Policy.load(path)
    costs = [0.5] * isinstance(made, bandits.PrimalDual)
    for context in ([0.5, 1.0], [[k, 1.0] for k in range(len(made.arms))], 0):
        with contextlib.suppress(InputError):
            made.choose(context)
            for key in made.pending:
                made.update(key, 1.0, *costs)
            made.choose(context)
    made.save(path)


def sequential(path):
    games.check(ROOT / "examples/beer_quiche.efg", path, question="sequential")


def bargainer(path):
    made = sharing.Bargainer.load(path)
    made.choose()
    made.save(path)


def leader(path):
    made = games.IncentiveLeader.load(path)
    made.update(made.choose(), 0)
    made.save(path)


def divider(path):
    made = sharing.OnlineDivider.load(path)
    points = [1] * len(made.people)
    made.update(points, made.choose(points))
    made.save(path)


def advice(path):
    made = planning.AdviceLearner.load(path)
    made.update("home", "walk", "sit")
    made.intervals()
    made.choose("home", step=0)
    made.save(path)


def bidder(path):
    made = markets.Bidder.load(path)
    made.choose(1.0)
    for bid in made.pending:
        made.update(bid, bid.amount / 2)
    made.save(path)


def deep(path):
    made = markets.DeepMarket.load(path, dict.fromkeys("ABC", lambda state: ("go", 0.5)))
    with contextlib.suppress(InputError):
        made.update(1.0)
    for _ in range(3):
        made.choose("here", ["go", "stay"])
        made.update(1.0, done=True)
    made.save(path)


def wide(path):
    agent = markets.GoodsProducer(markets.ConcaveValue.linear([1, 2]), lambda goods: (goods, 1))
    made = markets.WideMarket.load(path, {"miller": agent, "baker": agent})
    made.run([2, 0], steps=1, episodes=1)
    made.save(path)


def transcript(path):
    made = markets.ClaimTranscript.load(path)
    repr(made), repr(markets.check(CLAIM, made))


def examples(*patterns):
    return lambda _: [p.read_bytes() for g in patterns for p in (ROOT / "examples").glob(g)]


def kept(name):
    return lambda _: [(ROOT / "tests" / name).read_bytes()]


def policies(_):
    states = json.loads((ROOT / "tests/bandits/format_1.json").read_text())
    return [json.dumps(state).encode() for state in states]


def saved(make):
    def seeds(path):
        return [made.save(path) or path.read_bytes() for made in make()]

    return seeds


def bidders():
    methods = ["dual_pacing", "fluid_program", "constant_bid"]
    history = ROOT / "examples/auctions_yesterday.csv"
    for made in (markets.Bidder(90, 20, method=name, history=history) for name in methods):
        made.choose(1.0)
        yield made


def deep_markets():
    made = markets.DeepMarket(dict.fromkeys("ABC", lambda state: None), entry=0.9, rng=0)
    for _ in range(6):
        made.choose("here", ["go", "stay"])
        made.update(1.0)
        yield made


def dividers():
    return [sharing.OnlineDivider([9] * n, chores=c) for n in (2, 3) for c in (False, True)]


def transcripts():
    return [markets.play_claim(CLAIM, lambda turn: [5, 6], lambda turn: [1, 2])]


def strategies():
    return [games.nash(games.read(ROOT / "examples/beer_quiche.efg")).solution]


def ranges(path):
    return list(games.RangeEquilibrium.load(path)._rows())


def arrays(path):
    for array in np.eye(2), np.arange(8).reshape(2, 2, 2):
        np.save(path, array)
        yield path.read_bytes()


def parquet(path):
    import polars as pl

    pl.DataFrame({"": ["a", "b"], "x": [1, 0], "y": [0.5, 2]}).write_parquet(path)
    return [path.read_bytes()]


@cache
def workbook():
    import openpyxl

    book, data = openpyxl.Workbook(), io.BytesIO()
    for line in ["", "x", "y"], ["a", 1, 0.5], ["b", 0, 2]:
        book.active.append(line)
    book.save(data)
    with zipfile.ZipFile(data) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def sheet(path):
    """The sheet's XML is what changes, since a changed archive fails its checksum."""
    with zipfile.ZipFile(book := path.with_suffix(".xlsx"), "w") as packed:
        for name, data in (workbook() | {SHEET: path.read_bytes()}).items():
            packed.writestr(name, data)
    games.read(book)


def as_if_large(path):
    delimited.LEAST_BYTES = 0
    games.read(path)


def command(line):
    """Run a whole command, with the example marked * as the input that changes."""
    words = line.replace("@", f"{ROOT}/examples/").split()
    seed = next(word for word in words if word.startswith("*"))

    def use(path):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            run_command([str(path) if word == seed else word for word in words])

    return Path(seed).suffix, use, examples(seed[1:])


COMMANDS = {
    "analyze": "analyze *ramp.csv",
    "replay": "simulate *banner_log.csv --arm variant --reward clicked --runs 2",
    "arms": "simulate *arms.csv --runs 2 --horizon 50",
    "spec": "simulate *changing_arms.toml --time-limit 0.1",
    "bid": "bid *auctions.csv --budget 1000 --method dual_pacing",
    "divide": "divide *heirlooms.csv --time-limit 0.1",
    "locate": "locate *homes.csv",
    "rank": "rank *win_rates.csv --time-limit 0.1",
    "matches": "rank *matches.csv --time-limit 0.1",
    "votes": "share *council_votes.csv --quota 12 --rule shapley --time-limit 0.1",
    "targets": "solve *targets.csv --concept stackelberg --resources 2 --time-limit 0.1",
    "safe": "pick safe *safety_tasks.jsonl --cap 0.15",
    "vote": "pick vote *vote_tasks.jsonl",
    "code": "pick code *pass_matrices.jsonl",
    "lock": "solve @river.toml --lock *river_lock.csv --time-limit 0.1",
    "stochastic": "solve *fishery.csv --discount 0.9 --time-limit 0.1",
    "evolution": "solve *cyclic_contest.csv --concept evolution --time-limit 0.1",
    "levels": "solve @money_request.csv --concept levels --observed *money_request_plays.csv",
    "agents": "solve @beer_quiche.efg --concept quantal --agent --observed *beer_quiche_plays.csv",
    "habit": "verify @machine.csv *machine_habit.csv --discount 0.95",
}
SHEET = "xl/worksheets/sheet1.xml"
GAME_TABLES = examples("chicken.csv", "prisoners*", "market_entry*", "penalty*", "hidden*", "win*")
TARGETS = {
    "nfg": (".nfg", games.read, examples("*.nfg")),
    "efg": (".efg", games.read, examples("*.efg")),
    "games": (".csv", games.read, GAME_TABLES),
    "large": (".csv", as_if_large, GAME_TABLES),
    "npy": (".npy", games.read, lambda path: list(arrays(path))),
    "parquet": (".parquet", games.read, parquet),
    "xlsx": (".xml", sheet, lambda _: [workbook()[SHEET]]),
    "sharing": (".csv", sharing.read, examples("taxi.csv", "majority.csv")),
    "planning": (".csv", lambda path: planning.read(path, discount=0.9), examples("machine.csv")),
    "jsonl": (".jsonl", lambda path: list(read_records(path)), examples("*tasks.jsonl")),
    "policy": (".json", policy, policies),
    "leader": (".json", leader, kept("games/incentives/leader_format_1.json")),
    "divider": (".json", divider, saved(dividers)),
    "advice": (".json", advice, kept("planning/advice_learner_format_1.json")),
    "bidder": (".json", bidder, saved(bidders)),
    "deep": (".json", deep, saved(deep_markets)),
    "wide": (".json", wide, kept("markets/agents_wide_format_1.json")),
    "transcript": (".json", transcript, saved(transcripts)),
    "strategy": (".json", lambda p: repr(games.ExtensiveEquilibrium.load(p)), saved(strategies)),
    "beliefs": (".json", sequential, saved(strategies)),
    "bargainer": (".json", bargainer, kept("sharing/bargainer_format_1.json")),
    "spot": (".toml", games.read, examples("river.toml")),
    "ranges": (".json", ranges, kept("games/ranges/format_1.json")),
    **{name: command(line) for name, line in COMMANDS.items()},
}


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def mutate(starts, data, size, seed):
    """Mostly swap a whole value, since a changed byte seldom gets past the syntax."""
    rng = random.Random(seed)
    if rng.random() < 0.6:  # The corpus soon fills with files that are refused at once.
        data = rng.choice(starts)
    if rng.random() < 0.85:
        with contextlib.suppress(ValueError, IndexError, RecursionError):
            found = list(places(state := json.loads(data)))
            (node, key), (other, at) = rng.choice(found), rng.choice(found)
            node[key] = json.loads(json.dumps(rng.choice([*ODD, *[other[at]] * 4])))
            if rng.random() < 0.1:
                del node[key]
            return json.dumps(state).encode()[:size]
    if rng.random() < 0.3 and (words := list(re.finditer(rb"[\w./]+", data))):
        start, end = rng.choice(words).span()
        return (data[:start] + rng.choice(WORDS) + data[end:])[:size]
    return atheris.Mutate(data, size)


class Stall(BaseException):
    """Not an `Exception`, so that the code under test cannot swallow it."""


def stall(*_):
    raise Stall


def fuzz(name, seconds, folder):
    suffix, use, seeds = TARGETS[name]
    (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
    path, seen = folder / f"input{suffix}", set()
    warnings.simplefilter("ignore")
    for number, data in enumerate(starts := seeds(path)):
        (corpus / f"seed{number}").write_bytes(data)
        path.write_bytes(data)
        use(path)  # A seed must pass, and this compiles the kernels before the clock starts.

    def run(data):
        path.write_bytes(data)
        signal.setitimer(signal.ITIMER_PROF, STALL)
        try:
            use(path)
        except InputError:
            pass
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Rust is no `Exception`.
            frames = traceback.extract_tb(error.__traceback__)
            last = [frames[0], *(f for f in frames if "/src/regretless/" in f.filename)][-1]
            kind = f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
            if kind not in seen:
                seen.add(kind)
                (found := folder / f"found-{kind}{suffix}").write_bytes(data)
                print(f"FOUND {found}: {error!s:.150}", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    signal.signal(signal.SIGPROF, stall)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    flags = [f"-max_total_time={seconds}", f"-timeout={10 * STALL}", f"-artifact_prefix={folder}/"]
    flags += ["-max_len=16000", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], run, custom_mutator=partial(mutate, starts))
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "fuzzing"))
    given = parser.parse_args()
    if len(given.targets) == 1:
        fuzz(given.targets[0], given.seconds, given.folder / given.targets[0])
    for name in given.targets:  # libFuzzer ends its process, so each target needs its own.
        flags = [f"--seconds={given.seconds}", f"--folder={given.folder}"]
        subprocess.run([sys.executable, os.path.realpath(__file__), name, *flags], check=False)


if __name__ == "__main__":
    main()
