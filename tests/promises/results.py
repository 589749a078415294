"""Result files as a release wrote them. Later releases must still audit them."""

from promises import RECORDED, examples

KEPT = RECORDED / "results"
_AUDITED = "solve", "rank", "share", "divide", "locate", "plan", "bid"


def files():
    """Yield each kept file, with the command that wrote it."""
    for name, command in examples.QUESTIONS.items():
        if command.startswith(_AUDITED):
            for suffix in (".json", ".csv"):
                yield KEPT / (name.replace(" ", "_") + suffix), command


def audit_of(path, command):
    """Return the arguments of `regretless` that audit a file."""
    name, *words = command.split()
    flags = next((at for at, word in enumerate(words) if word.startswith("--")), len(words))
    return ["verify", *words[:flags], str(path), *words[flags:], "--for", name]
