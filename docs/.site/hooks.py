"""Copy the example files into the site, so that the pages' links to them work there too."""

from pathlib import Path

from mkdocs.structure.files import File

EXAMPLES = Path(__file__).parents[2] / "examples"


def on_files(files, config):
    for path in filter(Path.is_file, sorted(EXAMPLES.iterdir())):
        files.append(File.generated(config, f"examples/{path.name}", abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    return markdown.replace("](../examples/", "](examples/")
