"""Fails if the second command's help lacks a subcommand, flag or argument of the first's."""

import re
import subprocess
import sys
from collections.abc import Iterator

# Clap indents an entry by two or six spaces, and its description by more.
FLAG = re.compile(r"^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?", re.MULTILINE)
ARGUMENT = re.compile(r"^  [<\[]\S+?[>\]](\.\.\.)?", re.MULTILINE)
SUBCOMMAND = re.compile(r"^  (\w[\w-]*)", re.MULTILINE)


def usages(program: str, *path: str) -> Iterator[str]:
    """Everything that can be typed after the subcommands in `path`."""
    text = subprocess.check_output([program, *path, "-h"], text=True)
    prefix = " ".join(["burn-geometry", *path])
    yield prefix
    for short, long, value in FLAG.findall(text):
        yield from (f"{prefix} {flag}{' VALUE' if value else ''}" for flag in (short, long) if flag)
    for count, repeats in enumerate(ARGUMENT.findall(text), 1):
        yield from {prefix + " ARGUMENT" * count + suffix for suffix in ("", repeats)}
    for subcommand in SUBCOMMAND.findall(text):
        if subcommand != "help":
            yield from usages(program, *path, subcommand)


def main() -> None:
    released, current = (set(usages(program)) for program in sys.argv[1:])
    if lost := released - current:
        raise SystemExit("\n".join(f"`{usage}` is no longer offered" for usage in sorted(lost)))
    print(f"The command has all {len(released)} released subcommands, flags and arguments")


if __name__ == "__main__":
    main()
