"""Result files as a release wrote them. Later releases must still audit them."""

from promises import RECORDED, examples

KEPT = RECORDED / "results"
_AUDITED = "solve", "rank", "share", "divide", "locate", "plan", "bid"


def files():
    """Yield each file that a release is to keep, with the command that writes it."""
    for name, command in examples.QUESTIONS.items():
        if command.startswith(_AUDITED):
            for suffix in (".json", ".csv"):
                yield KEPT / (name.replace(" ", "_") + suffix), command


def kept():
    """Return each file that a release has kept, with the command that wrote it."""
    commands = dict(files())
    return [(path, commands[path]) for path in sorted(KEPT.iterdir())]


def audit_of(path, command):
    """Return the arguments of `regretless` that audit a file."""
    name, *words = command.split()
    flags = next((at for at, word in enumerate(words) if word.startswith("--")), len(words))
    return ["verify", *words[:flags], str(path), *words[flags:], "--for", name]
