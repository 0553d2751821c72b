"""Secrets missed, harmless messages changed and time taken, by masking and by two secret scanners.

    uv run --with detect-secrets --with betterleaks-py python -m benchmarks.masking [MESSAGES.csv]

The file's column `text` gives more harmless messages. A scanner that is not installed is left out.
"""

import argparse
import csv
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from helpkin.core.text.masking import SECRET, mask
from tests.core.text.samples import HARMLESS, SECRETS

LONGEST_MESSAGE = 40_000
AWKWARD = ("key:", "password ", 'token:"', "pw is a ", "eyJ-", "4242/", "curl ", "://a:", "sk-", "pass>", "a")


def replacing(find: Callable[[str], Iterable[str]]) -> Callable[[str], str]:
    def hide(text: str) -> str:
        for secret in sorted(set(find(text)), key=len, reverse=True):
            text = text.replace(secret, SECRET)
        return text

    return hide


def maskers() -> Iterator[tuple[str, Callable[[str], str]]]:
    yield "helpkin", mask
    with suppress(ImportError):
        import betterleaks

        yield "Betterleaks", replacing(lambda text: (found.secret for found in betterleaks.scan_string(text)))
    with suppress(ImportError):
        from detect_secrets.core.scan import scan_line
        from detect_secrets.settings import default_settings, get_plugins

        def scan(text: str) -> Iterator[str]:
            """A scan of one line ignores the entropy limits, so they are applied here."""
            measures = {plugin.secret_type: plugin for plugin in get_plugins() if hasattr(plugin, "entropy_limit")}
            for found in (found for line in text.splitlines() for found in scan_line(line)):
                measure = measures.get(found.type)
                if not measure or measure.calculate_shannon_entropy(found.secret_value) > measure.entropy_limit:
                    yield found.secret_value

        with default_settings():
            yield "detect-secrets", replacing(scan)


def milliseconds(hide: Callable[[str], str], repeated: str) -> float:
    text = (repeated * LONGEST_MESSAGE)[:LONGEST_MESSAGE]
    started = time.process_time()
    hide(text)
    return 1000 * (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", nargs="?", type=Path)
    path = parser.parse_args().messages
    public = [row["text"] for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines(True))] if path else []
    for name, hide in maskers():
        missed = sum(secret[:6] in hide(text) or secret[-6:] in hide(text) for text, secret in SECRETS)
        changed = [f"{sum(hide(text) != text for text in texts)}/{len(texts)}" for texts in (HARMLESS, public)]
        usual, worst = milliseconds(hide, "\n".join(HARMLESS)), max(milliseconds(hide, text) for text in AWKWARD)
        print(f"{name}: missed {missed}/{len(SECRETS)}, changed {' and '.join(changed)}", end=", ")
        print(f"{usual:.0f} ms of CPU for {LONGEST_MESSAGE:,} characters, {worst:.0f} ms at worst", flush=True)


if __name__ == "__main__":
    main()
