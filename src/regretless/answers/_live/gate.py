"""What a request waits for: a free slot, the end of a rate limit, and room in the budget."""

import threading
import time
from dataclasses import dataclass

from regretless.answers._failures import BudgetSpentError

_TEMPLATE_TOKENS = 64


@dataclass(frozen=True)
class Hold:
    """Tokens set aside for a request under way."""

    prompt: int
    reply: int


class Gate:
    """Admits a request only if the budget covers the most that it and all under way can cost.

    No token is shorter than a byte. What the server's chat template adds is unknown, so under a
    budget requests go one at a time until one has been answered.
    """

    def __init__(self, concurrency: int, budget: int | None) -> None:
        self.spent = self.estimated = self.answered = 0
        self._concurrency, self._budget = concurrency, budget
        self._active = self._held = 0
        self._template, self._resume_at, self._shut = _TEMPLATE_TOKENS, 0.0, ""
        self._change = threading.Condition()

    def enter(self, prompt_bytes: int, reply_tokens: int, choices: int, delay: float) -> Hold:
        """Wait for a turn, and at least `delay` seconds."""
        earliest = time.monotonic() + delay
        with self._change:
            while not self._shut:
                # Some servers bill the prompt once for each choice.
                prompt = (prompt_bytes + self._template) * choices
                hold = Hold(prompt, reply_tokens * choices)
                pause = max(earliest, self._resume_at) - time.monotonic()
                if self._has_room(hold.prompt + hold.reply) and pause <= 0:
                    self._active += 1
                    self._held += hold.prompt + hold.reply
                    return hold
                self._change.wait(pause if pause > 0 else None)
            raise BudgetSpentError(self._shut)

    def _has_room(self, tokens: int) -> bool:
        if self._budget is None:
            return self._active < self._concurrency
        if self.spent + tokens > self._budget and not self._active:
            raise BudgetSpentError(
                f"{self.spent:,} of the budget of {self._budget:,} tokens are spent, "
                f"and the next call could cost {tokens:,}."
            )
        slots = self._concurrency if self.answered else 1
        return self._active < slots and self.spent + self._held + tokens <= self._budget

    def leave(self, hold: Hold, tokens: int, *, exact: bool, pause: float = 0.0) -> None:
        """Charge a request, and hold back all others for `pause` seconds."""
        with self._change:
            self._active -= 1
            self._held -= hold.prompt + hold.reply
            self.spent += tokens
            self.estimated += 0 if exact else tokens
            self._resume_at = max(self._resume_at, time.monotonic() + pause)
            self._change.notify_all()

    def note_answer(self, hold: Hold, prompt_tokens: int) -> None:
        """Learn from a reply whether the template is longer than was allowed for."""
        with self._change:
            self.answered += 1
            if prompt_tokens > hold.prompt:
                self._template = max(self._template, prompt_tokens)

    def shut(self, reason: str) -> None:
        """Turn away every request from now on, and those that are waiting."""
        with self._change:
            self._shut = self._shut or reason
            self._change.notify_all()
