import subprocess
import sys

WITHOUT_TORCH = """
import pydoc, sys
sys.modules["torch"] = None
from regretless import InputError, training
print(pydoc.plaintext.docmodule(training))
try:
    training.LARS
except InputError as error:
    print(error)
"""


def test_help_works_without_an_extra_and_a_name_that_needs_it_says_so():
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True)
    assert "graphon_ntk(" in done.stdout, done.stderr
    assert 'needs the "training" extra' in done.stdout
