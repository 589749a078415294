"""Record what today's manual shows, and keep a result file of each new kind."""

import shutil

from promises import RECORDED, keys, results
from promises.records import RECORDS, shown

for name, lines in RECORDS.items():
    (RECORDED / f"{name}.txt").write_text("".join(f"{line}\n" for line in shown(lines())), "utf-8")
with keys.among_examples():
    for path, command in results.files():
        if not path.exists():
            keys.printed(f"{command} --output {path.name}")
            shutil.copy(path.name, path)
