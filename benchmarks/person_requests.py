"""How well the phrase lists find requests for a person.

    python -m benchmarks.person_requests [MESSAGES.csv] [--tuning]

The file has the columns text and label, where the label `human` marks a request. Half of it, chosen by a hash of the
text, is for tuning and is only shown with --tuning, which also lists the mistakes.
"""

import argparse
import csv
import re
import time
import zlib
from pathlib import Path

from helpkin.core.text.phrases import gist

MESSAGES = Path(__file__).parents[2] / "shared" / "data" / "messages" / "tune.csv"
# The label also covers complaints and questions about opening hours or addresses, which are for an agent to answer.
OTHER_WISHES = re.compile(r"complain|claim|reclam|hours|what ?time|mail|number", re.IGNORECASE)


def share(part: list[str], whole: list[str]) -> str:
    return f"{len(part)}/{len(whole)} = {len(part) / len(whole):.1%}" if whole else "no messages"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", nargs="?", type=Path, default=MESSAGES)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    if not arguments.messages.is_file():
        parser.error(f"{arguments.messages} does not exist. Name a CSV file with the columns text and label.")
    with arguments.messages.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if (zlib.crc32(row["text"].encode()) % 2 == 0) == arguments.tuning]

    started = time.process_time()
    flagged = [row["text"] for row in rows if gist(row["text"]) == "person"]
    seconds = time.process_time() - started
    labelled = [row["text"] for row in rows if row["label"] == "human"]
    requests = [text for text in labelled if not OTHER_WISHES.search(text)]

    print(f"{len(rows)} messages in {seconds:.2f} s of CPU")
    print("precision:", share([text for text in flagged if text in labelled], flagged))
    print("recall, of everything labelled human:", share([text for text in labelled if text in flagged], labelled))
    print("recall, without complaints and hours:", share([text for text in requests if text in flagged], requests))
    print("complaints and hours that were flagged:", sum(text in flagged for text in set(labelled) - set(requests)))
    if arguments.tuning:
        print(*(f"missed: {text}" for text in requests if text not in flagged), sep="\n")
        print(*(f"wrongly flagged: {text}" for text in flagged if text not in labelled), sep="\n")


if __name__ == "__main__":
    main()
