"""The examples in the README and the manual run, and print what they show."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

from regretless.answers._code.sandbox import sandbox_fault

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture
def scratch(page, cli, tmp_path, monkeypatch, fixed_entropy):
    if page.name == "programs.md" and (fault := sandbox_fault()):
        pytest.skip(f"needs a working sandbox: {fault}")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples(page):
    text = "\n".join(blocks(page, "python"))
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=LOOSELY).run(test)
    assert attempted
    assert not failed


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("page", pages_with("console"))
def test_console_examples(page, cli):
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        program, *arguments = shlex.split(command)
        printed = Path(*arguments).read_text() if program == "cat" else "".join(cli(*arguments)[1:])
        assert doctest.OutputChecker().check_output(shown, printed, LOOSELY), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_that_of_the_index():
    generator = runpy.run_path(ROOT / "docs/.site/reference.py")
    assert generator["PAGE"].read_text("utf-8") == generator["text"](), "Run `make reference`."
