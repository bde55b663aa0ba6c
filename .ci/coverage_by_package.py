"""Print the branch coverage of each package, given the output of `coverage json` on standard input."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import PurePath

report = json.load(sys.stdin)
totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
for path, file in report["files"].items():
    totals[".".join(PurePath(path).parent.parts)].update(
        {key: value for key, value in file["summary"].items() if isinstance(value, int)}
    )

print(f"{'Package':40}{'Branches':>10}{'Missed':>8}{'Taken':>8}{'Lines missed':>14}")
for package, counts in [*sorted(totals.items()), ("all", report["totals"])]:
    if branches := counts["num_branches"]:
        missed = counts["missing_branches"]
        print(f"{package:40}{branches:10}{missed:8}{1 - missed / branches:8.1%}{counts['missing_lines']:14}")
