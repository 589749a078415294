"""Add what is new to the records. Nothing is written if a promise is broken."""

import shutil
import sys

from promises import keys, results
from promises.records import RECORDS

texts = {record: record.current() for record in RECORDS}
if lost := [
    f"{record.name}: {line}"
    for record, text in texts.items()
    for line in record.lost(record.recorded(), text)
]:
    sys.exit("\n".join(["These promises are broken:", *lost]))
results.KEPT.mkdir(parents=True, exist_ok=True)
for record, text in texts.items():
    record.path.write_text(text, "utf-8")
with keys.among_examples():
    for path, command in results.files():
        if not path.exists():
            keys.printed(f"{command} --output {path.name}")
            shutil.copy(path.name, path)
