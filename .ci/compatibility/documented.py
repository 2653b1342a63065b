"""Prints the examples in a tree's rustdoc and README as Rust tests, each named after its place."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

RUSTDOC = re.compile(r"^ *//[/!] ```\n(.*?)^ *//[/!] ```$", re.MULTILINE | re.DOTALL)
MARKDOWN = re.compile(r"^```rust\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A doc comment's slashes, and the mark of a hidden line.
MARKS = re.compile(r"^ *//[/!] ?(#( |$))?", re.MULTILINE)


def tests(tree: Path, path: Path) -> Iterator[str]:
    text = path.read_text(encoding="utf-8")
    file = re.sub(r"\W", "_", str(path.relative_to(tree).with_suffix(""))).lower()
    for example in (RUSTDOC if path.suffix == ".rs" else MARKDOWN).finditer(text):
        line = text.count("\n", 0, example.start()) + 1
        body = MARKS.sub("", example[1])
        yield f"#[test]\nfn {file}_{line}() -> impl std::process::Termination {{\n{body}}}\n"


def main() -> None:
    tree = Path(sys.argv[1])
    print("//! The examples in the documentation.\n#![allow(unused)]")
    for pattern in ["README.md", "ops/src/**/*.rs", "models/src/**/*.rs"]:
        for path in sorted(tree.glob(pattern)):
            for test in tests(tree, path):
                print(test)


if __name__ == "__main__":
    main()
