"""Compile the kernels while the package is built, so that its first use need not wait for that.

Numba does the compiling, so no C compiler is needed. If it fails, the package still installs, and
compiles each kernel on first use. After editing one, `make kernels` runs this again.
"""

import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("src")


@cache
def natives():
    """Return every function that runs as machine code, by the name of its file."""
    from regretless._numerics import jit, machine_code

    for path in sorted(SOURCE.rglob("*.py")):
        if re.search(r"^@kernel\(|= (Native|Steps)\(", path.read_text("utf-8"), re.MULTILINE):
            parts = path.relative_to(SOURCE).with_suffix("").parts
            import_module(".".join(parts).removesuffix(".__init__"))
    return {machine_code.file_name(one, machine_code.processors()[0]): one for one in jit.NATIVES}


def compile_one(name):
    from regretless._numerics import machine_code

    machine_code.build(natives()[name])


def compile_all():
    from regretless._numerics import machine_code, parallel

    wanted, built = natives(), {path.name for path in machine_code.BUILT.glob("*.o")}
    for name in built - set(wanted):
        (machine_code.BUILT / name).unlink()
    with ProcessPoolExecutor(min(parallel.cores(), 8)) as pool:
        list(pool.map(compile_one, [name for name in reversed(wanted) if name not in built]))


def get_build_hook():
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface

    class Hook(BuildHookInterface):
        def initialize(self, version, build_data):
            if subprocess.run([sys.executable, "-B", __file__]).returncode:
                self.app.display_warning("The kernels will be compiled on first use instead.")
            build_data["artifacts"].append("/src/regretless/_numerics/built/*.o")

    return Hook


sys.path.insert(0, str(SOURCE))
if __name__ == "__main__":
    compile_all()
