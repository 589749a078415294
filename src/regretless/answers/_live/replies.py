"""Read a reply, trusting nothing about its shape. What cannot be read raises `EndpointError`."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from regretless.answers._voting.extraction import stated, visible

_PLACEHOLDER = -700.0
"""Servers write -9999 or the like for "too unlikely to list". Below this, it would round to 0."""
_LEAST_MASS = 0.1
_ROUNDING = 1e-7
"""Servers work in single precision, so this much may be left when the listed mass reads 1."""
NO_LOGPROBS = (
    "To count sampled replies instead, use --probe-samples 20 (in Python, probe_samples=20)."
)
_VERDICT = re.compile(
    r"[\W_]*(yes|no)(?:[\s*_\"']*$|[*_\"']*(?:[.,!:;\n]|\s+[-\u2013\u2014]))", re.I
)


class EndpointError(RuntimeError):
    """A call to a model failed, or its reply did not hold what was asked for."""


class BudgetSpentError(RuntimeError):
    """The token budget does not cover another call."""


class Approximate(float):
    """A probability for which one of yes and no was not listed. It serves as any other float."""


class CutShort(EndpointError):
    """The limit on tokens came before the verdict."""

    def __init__(self) -> None:
        super().__init__("The model had said neither yes nor no at the limit on its tokens.")


@dataclass(frozen=True)
class Reply:
    """The parsed body, or None if it is not JSON, and the tokens charged for it."""

    body: Any
    tokens: int


def parsed(body: bytes) -> Any:
    try:
        return json.loads(body.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def _at(value: Any, *path: str | int) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def usage(body: Any) -> tuple[int, int]:
    """Return the tokens in the prompt and in all, or 0 where the server does not say."""
    counts = (_at(body, "usage", f"{name}_tokens") for name in ("prompt", "completion", "total"))
    prompt, completion, total = (n if type(n) is int and n > 0 else 0 for n in counts)
    return prompt, max(total, prompt + completion if prompt and completion else 0)


def _choices(reply: Reply) -> list[Any]:
    choices = _at(reply.body, "choices")
    if not isinstance(choices, list) or not choices:
        raise EndpointError("The reply is not a chat completion.")
    return choices


def written(reply: Reply) -> tuple[str, bool]:
    """Return the text, which is empty if there is none, and whether it was cut short."""
    choice = _choices(reply)[0]
    if not isinstance(_at(choice, "message"), dict):
        raise EndpointError("The reply is not a chat completion.")
    cut = _at(choice, "finish_reason") in ("length", "content_filter")
    return _text(choice).encode(errors="replace").decode(), cut


def _text(choice: Any) -> str:
    content = _at(choice, "message", "content")
    parts = [_at(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _is_thinking(choice: Any) -> bool:
    thought = _at(choice, "message", "reasoning_content") or _at(choice, "message", "reasoning")
    return bool(thought or _text(choice) or _is_cut(choice)) and not visible(_text(choice))


def _is_cut(choice: Any) -> bool:
    return bool(_at(choice, "finish_reason") == "length")


def verdicts(reply: Reply) -> list[bool | None]:
    """Read each choice as yes, no or neither. "No idea" is neither."""
    choices = _choices(reply)
    found = [_verdict(visible(_text(choice))) for choice in choices]
    unread = [choice for choice, verdict in zip(choices, found, strict=True) if verdict is None]
    if 2 * sum(_is_cut(choice) or _is_thinking(choice) for choice in unread) >= len(choices):
        raise CutShort
    if not any(map(_text, choices)):
        raise EndpointError("The reply has no text.")
    return found


def _verdict(text: str) -> bool | None:
    match = _VERDICT.match(text) or _VERDICT.match(stated(text) or "")
    return match[1].lower() == "yes" if match else None


def _first_word(choice: Any) -> Any:
    """Find the entry for the answer's first word. Some servers list the reasoning before it."""
    entries = _at(choice, "logprobs", "content")
    if not isinstance(entries, list) or len(entries) < 2:
        return _at(entries, 0)
    tokens = [str(_at(entry, "token")) for entry in entries]
    spelled, answer = "".join(tokens), visible(_text(choice))
    start = spelled.rfind(answer)
    if start < 0:  # Tokens need not spell the text, as where they split a character.
        start = len(spelled.rpartition("</think>")[0] + "</think>") * ("</think>" in spelled)
    for entry, token in zip(entries, tokens, strict=True):
        if any(map(str.isalpha, token[max(start, 0) :])):
            return entry
        start -= len(token)
    return entries[0]


def chance_of_yes(reply: Reply) -> tuple[float, bool]:
    """Return P(yes) / (P(yes) + P(no)) for the first word, and whether both words are listed."""
    choice = _choices(reply)[0]
    if _is_thinking(choice):
        raise CutShort
    listed = _at(_first_word(choice), "top_logprobs")
    if not isinstance(listed, list) or len(listed) < 2:
        raise EndpointError(f"The reply has no log-probabilities for other tokens. {NO_LOGPROBS}")
    mass: dict[str, float] = {}
    least = 1.0
    for entry in listed:
        token, value = _at(entry, "token"), _at(entry, "logprob")
        if not isinstance(token, str) or type(value) not in (int, float) or not value <= 1e-6:
            raise EndpointError("The reply has a log-probability that is not a number up to 0.")
        if value > _PLACEHOLDER:
            word = token.strip(" \t\r\n*_\"'.,!\u2581\u0120").lower()
            mass[word] = mass.get(word, 0.0) + math.exp(value)
            least = min(least, math.exp(value))
    if mass.get("yes", 0) + mass.get("no", 0) < _LEAST_MASS:
        raise CutShort if _is_cut(choice) else EndpointError("The model said neither yes nor no.")
    unlisted = min(least, max(1 - math.fsum(mass.values()), _ROUNDING))
    yes, no = mass.get("yes", unlisted), mass.get("no", unlisted)
    return yes / (yes + no), "yes" in mass and "no" in mass
