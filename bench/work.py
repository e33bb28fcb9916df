"""Interpreter work with C extension calls under it: json, re, sort."""
import json
import re
from typing import Any

rows: list[Any] = [{"id": n, "name": f"row {n * 7919 % 10007}", "tags": [[str(n % 13)] * 3] * 2} for n in range(20000)]
for _ in range(22):
    text = json.dumps(rows)
    rows = sorted(json.loads(text), key=lambda row: re.sub(r"\d", lambda digit: digit[0], row["name"]))
print(len(text))
