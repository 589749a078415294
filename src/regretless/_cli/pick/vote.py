"""`regretless pick vote`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import answers
from regretless._cli import options
from regretless._cli.options import File, Output
from regretless._cli.pick import batch
from regretless._cli.pick.batch import Batch, MaxCharacters, Summary, TimeLimit
from regretless._cli.pick.live import Live
from regretless._core.errors import InputError
from regretless._core.result import Result, Row
from regretless._io.labels import quoted
from regretless._io.options import require_choice
from regretless._io.records import MAX_CHARACTERS, field
from regretless.answers._voting.ballots import answers_of
from regretless.answers._voting.catalogue import RULES
from regretless.answers._voting.minimax import candidates_of, solve
from regretless.answers._voting.poll import DEFAULT_SAMPLES, Terms, checked_terms
from regretless.answers._voting.question import hold

_LOTTERY = "maximal_lottery"
_INSTRUCTION = r"End with your final answer in \boxed{}."
_PROMISES = {
    "majority": "No answer has more votes than the one chosen.",
    "weighted": "No answer has a higher total score than the one chosen.",
    "best_of_n": "No sample has a higher score than the one chosen.",
    "beta": "The Beta rule carries no bound on error.",
    "lossless": "Each answer is the one that the full vote would give.",
    "sequential": "With independent samples, a task has at most a {risk:g}% chance of being solved "
    "with anything but the model's most likely answer.",
    "model_switch": "ModelSwitch carries no bound on error.",
    _LOTTERY: "The judge prefers no rival to a solved task's lottery more than half the time.",
}


@Parameter(name="*", group=options.QUESTION)
@dataclass(frozen=True, kw_only=True)
class Rules:
    """How the vote is held.

    Parameters
    ----------
    method
        majority, weighted or best_of_n; beta, lossless or sequential, which stop early;
        model_switch; or maximal_lottery. By default it follows from the task, and is beta for
        live samples.
    max_samples
        The most samples for a task. The default is all that are recorded, or 40 live ones.
    confidence
        The threshold of beta, or the confidence of sequential.
    weights
        A model's weight, as NAME=0.5. Repeat it for each model.
    models
        With --endpoint, a model to sample. Repeat it for ModelSwitch, strongest first.
    verbatim
        Compare answers exactly as they are written.
    """

    method: str = "auto"
    max_samples: int | None = None
    confidence: float = 0.95
    weights: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    verbatim: bool = False

    def _terms(self) -> Terms:
        require_choice("method", self.method, ("auto", *RULES, _LOTTERY))
        return checked_terms(
            "auto" if self.method == _LOTTERY else self.method,
            self.max_samples,
            self.confidence,
            model_weights(self.weights),
            None if self.verbatim else answers.normalize,
        )


def vote(
    file: File,
    /,
    *,
    rules: Rules = Rules(),
    time_limit: TimeLimit = None,
    seed: Annotated[int | None, Parameter(group=options.SEARCH)] = None,
    output: Output = Output(),
    live: Live = Live(),
    max_characters: MaxCharacters = MAX_CHARACTERS,
) -> int:
    """Choose an answer by vote, and stop sampling once it is settled.

    Each line of the file is a task, in one of these forms:

        {"answers": ["1,000", "999", 1000], "scores": [0.9, 0.4, 0.7]}
        {"answers": {"large": ["4", "4"], "small": ["4", "5"]}}
        {"answers": ["yes", "no"], "preferences": [[0.5, 0.7], [0.3, 0.5]]}

    With --endpoint, a task with only a "question" is sampled live.

    Examples:

        regretless pick vote tasks.jsonl
        regretless pick vote tasks.jsonl --method sequential --output chosen.jsonl

    Parameters
    ----------
    file
        JSON Lines, or - for standard input.
    seed
        Repeat an earlier run's draws from a lottery. By default they are fresh.
    """
    terms, seed = rules._terms(), batch.seed_of(seed)
    options.require_amounts(time_limit=time_limit)
    batch.prepare(file, output)
    used: set[str] = set()
    if rules.models and live.endpoint and live.model is None:
        live = replace(live, model=rules.models[0])
    with live.open(output) as endpoint:
        if rules.models and endpoint is None:
            raise InputError("--models names the models to sample, so it needs --endpoint.")

        def answer(line: int, task: dict[str, Any]) -> Result[Any]:
            result: Result[Any]
            if rules.method == _LOTTERY or (rules.method == "auto" and _is_judged(task)):
                result = _lottery(task, endpoint, seed, line)
            elif (given := answers_of(task)) is not None:
                result = hold(given, field(task, "scores"), terms)
            else:
                result = _sampled(task, endpoint, rules.models, terms)
            used.add(result.method)
            return result

        job = Batch(
            title="The answers chosen by vote",
            answer=answer,
            header=("n_samples", "support", "answer"),
            row=_row,
            promise=partial(_promise, used, terms.confidence),
            warnings=_warnings,
            workers=live.workers,
            time_limit=time_limit,
        )
        return batch.run_batch(job, file, output, max_characters)


def _is_judged(task: dict[str, Any]) -> bool:
    """A loose search of the keys would cost more than the vote itself."""
    return (
        len(task) > ("answers" in task) + ("id" in task) and field(task, "preferences") is not None
    )


def model_weights(flags: tuple[str, ...]) -> dict[str, float] | None:
    """Read the values of --weights."""
    return dict(map(_weight, flags)) or None


def _weight(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name, float(value if name else "")
    except ValueError:
        raise InputError(f"--weights must look like NAME=0.5, not {quoted(text)}.") from None


def _question(task: dict[str, Any], endpoint: "answers.Endpoint | None", missing: str) -> str:
    question = field(task, "question", "prompt")
    if endpoint is None or not isinstance(question, str) or not question.strip():
        raise InputError(f'The task has no "{missing}". Add them, or a "question" and --endpoint.')
    return question


def _lottery(
    task: dict[str, Any], endpoint: "answers.Endpoint | None", seed: int | None, line: int
) -> Result[answers.MinimaxWinner]:
    preferences, names = field(task, "preferences"), candidates_of(task)
    if preferences is None:
        question = _question(task, endpoint, "preferences")
        assert endpoint is not None
        judge = endpoint.prefers
        preferences = lambda first, second: judge(question, str(first), str(second))  # noqa: E731
    return solve(preferences, names, seed, line)


def _sampled(
    task: dict[str, Any], endpoint: "answers.Endpoint | None", models: tuple[str, ...], terms: Terms
) -> Result[answers.Vote]:
    question = _question(task, endpoint, "answers")
    assert endpoint is not None
    prompt = question if r"\boxed" in question else f"{question}\n\n{_INSTRUCTION}"

    def stream(model: "answers.Endpoint") -> Iterator[str | None]:
        for sample in model.samples(prompt):
            yield None if sample.truncated else answers.final_answer(sample.text)

    streams = {name: stream(endpoint.with_model(name)) for name in models} or {"": stream(endpoint)}
    several = len(streams) > 1
    method = terms.method if terms.method != "auto" else "model_switch" if several else "beta"
    terms = replace(terms, method=method, max_samples=terms.max_samples or DEFAULT_SAMPLES)
    return hold(streams if several else next(iter(streams.values())), None, terms)


def _row(result: Result[Any]) -> Row:
    found = result.solution
    if isinstance(found, answers.MinimaxWinner):
        return len(found.weights), found.weights[found.choice], str(found.answer)
    return (
        (found.n_samples, found.votes[0][1], str(found.answer))
        if found.votes
        else (found.n_samples, 0, "")
    )


def _warnings(result: Result[Any]) -> list[str]:
    found = result.solution
    if not isinstance(found, answers.Vote) or 2 * found.n_empty <= found.n_samples:
        return []
    return [
        f"{found.n_empty:,} of {found.n_samples:,} samples were cut off or state no answer, and "
        "cast no vote. Longer replies (--max-tokens) may help."
    ]


def _promise(used: set[str], confidence: float, summary: Summary) -> str:
    risk = round(100 * (1 - confidence), 10)
    promises = [text.format(risk=risk) for method, text in _PROMISES.items() if method in used]
    if len(promises) > 1:
        promises = ["Each answer is the winner by its own task's votes, scores or preferences."]
    return f"{promises[0]} That does not make an answer true."
