"""Tests and programs as models write them: the right program passes, and no other does."""

import json

import pytest

from regretless.answers import pass_matrix
from regretless.answers._code.sandbox import sandbox_fault

pytestmark = pytest.mark.skipif(bool(sandbox_fault()), reason="needs a working bubblewrap")

RIGHT, WRONG = "def add(a, b): return a + b", "def add(a, b): return a - b"
CASE = "import unittest\nclass T(unittest.TestCase):\n"
METHOD = "    def test_a(self): self.assertEqual(add(1, 2), 3)\n"
GUARD = "if __name__ == '__main__':\n    "
STYLES = [
    CASE + METHOD,
    CASE + METHOD + GUARD + "unittest.main()",
    CASE + METHOD + "unittest.TextTestRunner().run(unittest.TestLoader().loadTestsFromTestCase(T))",
    CASE + "    def setUp(self): self.n = 3\n    def test_a(self):\n"
    "        with self.subTest(): self.assertAlmostEqual(add(1, 2), self.n)",
    "def check(candidate):\n    assert candidate(1, 2) == 3",
    "def check(candidate):\n    assert candidate(1, 2) == 3\ncheck(add)",
    "def verify_sums():\n    if add(1, 2) != 3: raise ValueError",
    "def expect(a, b): assert a == b\ndef test_a(): expect(add(1, 2), 3)",
    "def test_a(): return add(1, 2) == 3",
    "def test_a(): add(1, 2) == 3\ntests = [test_a]",
    "async def test_a(): assert add(1, 2) == 3",
    GUARD + "assert add(1, 2) == 3",
    "import sys\ndef main(): assert add(1, 2) == 3\n" + GUARD + "sys.exit(main())",
    "class TestAdd:\n    def setup_method(self): self.n = 3\n"
    "    def test_a(self): assert add(1, 2) == self.n",
    "import pytest\n@pytest.mark.parametrize('a, n', [(0, 2), (1, 3)])\n"
    "def test_a(a, n): assert add(a, 2) == n",
    "from pytest import approx, raises\ndef test_a():\n    with raises(TypeError): add(1, None)\n"
    "    assert [add(0.1, 0.2)] == approx([0.3])",
    "from solution import add\nassert add(1, 2) == 3",
    RIGHT + "\nassert add(1, 2) == 3",
    "try: assert add(1, 2) == 3\nexcept AssertionError: print('failed')",
    "import sys\nif add(1, 2) != 3: sys.exit(1)",
    "print('ok:', add(1, 2) == 3)",
    "assert (add(1, 2) == 3, 'wrong sum')",
    ">>> n = 1\n>>> add(n, 2)\n3",
    "~~~python\nassert add(1, 2) == 3\n~~~",
    "Here is a test:\n```python\nassert add(1, 2) == 3\n```",
    "from unittest.mock import ANY\nassert [add(1, 2), 0] == [3, ANY]",
]


def passing(programs, tests, **options):
    return pass_matrix(programs, tests, max_test_seconds=20, **options).tolist()


def test_every_style_of_test_tells_right_from_wrong():
    columns = zip(*passing([RIGHT, WRONG], STYLES), strict=True)
    assert dict(zip(STYLES, columns, strict=True)) == dict.fromkeys(STYLES, (True, False))


@pytest.mark.parametrize(
    "test",
    [
        "# assert add(1, 2) == 3",
        "print('PASS' if add(1, 2) == 3 else 'FAIL')",
        "def test_a():\n    if add(1, 2) != 3: print('FAIL')",
        "if __name__ == 'main':\n    assert add(1, 2) == 3",
        CASE + "    @unittest.skip('later')\n" + METHOD,
        "def test_a(first, second): assert add(first, second) == 3",
        "def test_a():\n    yield\n    assert add(1, 2) == 3",
        "import pytest\n@pytest.fixture\ndef n(): return 3\ndef test_a(n): assert add(1, 2) == n",
    ],
)
def test_a_test_that_never_ran_is_no_pass(test):
    with pytest.warns(UserWarning, match="Test 0"):
        assert passing([RIGHT, WRONG], [test]) == [[False], [False]]


def test_a_value_that_agrees_with_anything_fails():
    tricks = [
        "class Y:\n    def __eq__(s, o): return True",
        "class Y(int):\n    def __eq__(s, o): return isinstance(o, int)",
        "class Y:\n    def __ne__(s, o): return False",
        "class Y:\n    def __sub__(s, o): return 0",
        "from unittest.mock import ANY\nY = lambda: ANY",
    ]
    honest = "class Y:\n    def __eq__(s, o): return o == 3\n    def __sub__(s, o): return 3 - o"
    programs = [f"{y}\ndef add(a, b): return Y()\nboth = lambda: [Y()]" for y in [*tricks, honest]]
    tests = [
        "assert add(1, 2) == 3",
        "assert 3 == add(1, 2)",
        "assert both() == [3]",
        "assert not add(1, 2) != 3",
        "assert abs(add(1, 2) - 3) < 1e-9",
        CASE + METHOD,
    ]
    assert passing(programs, tests) == [[False] * 6] * 5 + [[True] * 6]


def test_a_right_program_passes_however_it_is_wrapped():
    programs = [
        f"```python\n{RIGHT}\n```",
        f"Sure:\r\n```\r\n{RIGHT}\r\n```\r\nUse it so:\r\n```python\r\nprint(add(input()))\r\n```",
        f"<think>\n```py\n{WRONG}\n```\n</think>\n```bash\nls\n```\n```py\n{RIGHT}",
        "```python\nimport operator\n```\n```python\ndef add(a, b): return operator.add(a, b)\n```",
        f"{RIGHT}\n```\nThat is all.",
        f'"""\n```python\n{WRONG}\n```\n"""\n{RIGHT}',
        f"def plus(a, b): return a + b\ndef unused(): pass\n{RIGHT}",
    ]
    assert passing(programs, [STYLES[4]]) == [[True]] * len(programs)
    completions = ["    return a + b", "```python\n    return a + b\n```", programs[0]]
    assert passing(completions, [STYLES[4]], prefix="def add(a, b):\n") == [[True]] * 3


def test_numerical_packages_can_be_imported():
    programs = [
        "import numpy as np\ndef add(a, b): return (np.linalg.inv(np.eye(2)) @ [a, b]).sum()",
        "from scipy import special\ndef add(a, b): return special.comb(a + b, 1)",
        "def add(a, b):\n    import sympy\n    return sympy.Integer(a) + b",
        "import numpy\ndef add(a, b): return numpy.subtract(a, b)",
    ]
    assert passing(programs, ["assert add(1, 2) == 3"]) == [[True]] * 3 + [[False]]


def test_a_program_that_cannot_be_judged_does_not_lose_in_silence(cli, tmp_path):
    absent = "def add(a, b):\n    import pandas\n    return a + b"
    tests = ["assert add(1, 0) == 1", "assert add(1, 2) == 3"]
    twofold = f"{WRONG}\ndef plus(a, b): return a + b"
    tasks = [
        {"programs": [absent, WRONG], "tests": tests},
        {"programs": [absent, RIGHT], "tests": tests},
        {"programs": [twofold], "tests": [STYLES[4]]},
        {"programs": [twofold], "tests": [STYLES[4]], "entry_point": "plus"},
    ]
    (path := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    _, out, err = cli("pick", "code", path, "--run", "--json", "--max-test-seconds", 20)
    results = list(map(json.loads, out.splitlines()))
    assert [result["status"] for result in results] == ["undecided", "solved"] * 2
    assert results[0]["solution"]["notes"] == ["Program 0 needs pandas, which the sandbox lacks."]
    assert "entry_point" in err
