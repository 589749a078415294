"""OLD PATH: return a `View`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from regretless._core.certificate import Audit
from regretless._core.result import Status
from regretless._core.view import Section, Sentence, View, colour

__all__ = ["Badge", "Page", "Section", "colour"]


@dataclass(frozen=True)
class Badge:
    """The outcome at a glance. Its tone colours the top of the page."""

    tone: Literal["good", "warning", "bad"]
    text: str

    @classmethod
    def of_status(cls, status: Status) -> "Badge":
        """Only a solved problem looks like a success."""
        if status == "solved":
            return cls("good", "Solved")
        return cls("warning", "Stopped at a limit" if status == "limit" else status.capitalize())

    @classmethod
    def of_audit(cls, audit: Audit) -> "Badge":
        """Say whether an answer passed."""
        return cls("good", "Passed") if audit.passed else cls("bad", "Failed")


@dataclass(frozen=True, kw_only=True)
class Page:
    """A whole report. A reader who stops after `promise` has the answer and its worth."""

    title: str
    about: Sentence
    badge: Badge
    headline: str
    answer: Sequence[Sentence]
    promise: str
    sections: Sequence[Section]

    def html(self) -> str:
        """Return the page as one self-contained document."""
        from regretless._report.page import _rendered

        view = View(
            title=self.title,
            about="".join(self.about),
            headline=self.headline,
            promise=self.promise,
        )
        return _rendered(view, self.badge.tone, self.badge.text, self.answer, self.sections)
