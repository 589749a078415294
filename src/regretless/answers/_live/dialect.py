"""What one model refuses, learned from its errors, and how a request is put in its terms."""

import re
from dataclasses import dataclass, replace
from typing import Any

Request = dict[str, Any]

UNTRUNCATED = {"top_p": 1.0, "top_k": -1, "min_p": 0.0}
"""llama.cpp's defaults are 0.95, 40 and 0.05, under which a rare "Yes" is never drawn."""
_FEWER_ALTERNATIVES = 5
_UNKNOWN_FIELD = re.compile(r"(?:unknown|unrecogni[sz]ed|extra|unsupported) (?:field|param|in|req)")


@dataclass(frozen=True)
class Dialect:
    """The ways in which a model's requests differ from the usual."""

    omitted: frozenset[str] = frozenset()
    renames_limit: bool = False
    lists_few: bool = False

    def spoken(self, request: Request) -> Request:
        """Return the request as it is sent."""
        sent = {name: value for name, value in request.items() if name not in self.omitted}
        if self.renames_limit:
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        if self.lists_few and "top_logprobs" in sent:
            sent["top_logprobs"] = _FEWER_ALTERNATIVES
        return sent

    def after(self, request: Request, complaint: str) -> "Dialect":
        """Return the dialect to try after a refusal. It is this one if nothing would help."""
        sent, words = self.spoken(request), complaint.lower()
        if "max_completion_tokens" in words and not self.renames_limit:
            return replace(self, renames_limit=True)
        if re.search("log.?prob", words) and "top_logprobs" in sent and not self.lists_few:
            return replace(self, lists_few=True)
        named = {n for n in (*UNTRUNCATED, "temperature") if re.search(n.replace("_", ".?"), words)}
        if not named and _UNKNOWN_FIELD.search(words):
            named = {"top_k", "min_p"}
        if named >= {"temperature", "top_p"} and "top_p" in sent:  # One of the two may do.
            named.remove("temperature")
        return replace(self, omitted=self.omitted | (named & sent.keys()))
