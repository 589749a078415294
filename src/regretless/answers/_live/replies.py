"""Read a reply, trusting nothing about its shape. What cannot be read raises `EndpointError`."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from regretless.answers._failures import EndpointError

_PLACEHOLDER = -700.0
"""Servers write -9999 or the like for "unknown". Below this, a probability would round to 0."""
_LEAST_MASS = 0.1
_VERDICT = re.compile(
    r"[\W_]*(yes|no)(?:[\s*_\"']*$|[*_\"']*(?:[.,!:;\n]|\s+[-\u2013\u2014]))", re.I
)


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
    """Return the text, and whether the limit on tokens cut it short."""
    choice = _choices(reply)[0]
    text, cut = _at(choice, "message", "content"), _at(choice, "finish_reason") == "length"
    if not isinstance(text, str) or not text.strip():
        raise EndpointError("The reply has no text." + " Allow more tokens for it." * cut)
    return text.encode(errors="replace").decode(), cut


def verdicts(reply: Reply) -> list[bool | None]:
    """Read each choice as yes, no or neither. "No idea" is neither."""
    texts = [_at(choice, "message", "content") for choice in _choices(reply)]
    if not any(texts):
        raise EndpointError("The reply has no text.")
    found = (_VERDICT.match(text) if isinstance(text, str) else None for text in texts)
    return [match[1].lower() == "yes" if match else None for match in found]


def chance_of_yes(reply: Reply) -> tuple[float, bool]:
    """Return P(yes) / (P(yes) + P(no)) for the first token, and whether both words are listed."""
    listed = _at(_choices(reply), 0, "logprobs", "content", 0, "top_logprobs")
    if not isinstance(listed, list) or len(listed) < 2:
        raise EndpointError(
            "The reply has no log-probabilities for alternative tokens. To count sampled "
            "replies instead, use --probe-samples 20 (in Python, probe_samples=20)."
        )
    mass: dict[str, float] = {}
    least = 1.0
    for entry in listed:
        token, value = _at(entry, "token"), _at(entry, "logprob")
        if not isinstance(token, str) or type(value) not in (int, float) or not value <= 1e-6:
            raise EndpointError("The reply has a log-probability that is not a number up to 0.")
        chance = math.exp(value) if value > _PLACEHOLDER else 0.0
        word = token.strip(" \t\r\n*_\"'.,!\u2581\u0120").lower()
        mass[word] = mass.get(word, 0.0) + chance
        least = min(least, chance or least)
    if mass.get("yes") == 0 or mass.get("no") == 0:
        raise EndpointError("The reply has a placeholder such as -9999 for yes or no.")
    if mass.get("yes", 0) + mass.get("no", 0) < _LEAST_MASS:
        raise EndpointError("The model answered neither yes nor no.")
    yes, no = mass.get("yes", least), mass.get("no", least)
    return yes / (yes + no), "yes" in mass and "no" in mass
