"""Add the example files to the site, so that links to them work, and every command's help."""

import contextlib
import io
from pathlib import Path

from mkdocs.structure.files import File

from regretless import _cli
from regretless._core.index import INDEX

EXAMPLES = Path(__file__).parents[2] / "examples"


def on_files(files, config):
    for path in filter(Path.is_file, sorted(EXAMPLES.iterdir())):
        files.append(File.generated(config, f"examples/{path.name}", abs_src_path=str(path)))
    files.append(File.generated(config, "api/commands.md", content="\n".join(_commands())))
    return files


def _commands():
    yield "# Command-line reference\n"
    asked = [" ".join(entry.command.split()[:3]) for entry in INDEX if entry.command]
    for command in [*asked, "verify", *_cli.COMMANDS]:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            _cli.run([*command.split(), "--help"])
        yield f"## regretless {command}\n\n```text\n{printed.getvalue()}```\n"


def on_page_markdown(markdown, **_):
    return markdown.replace("](../examples/", "](examples/")
