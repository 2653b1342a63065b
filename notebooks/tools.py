"""Executes notebooks in place, or turns one into a Rust program that can be compiled."""

import argparse
import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient

CELL_SECONDS = 3600


def execute(path: Path) -> None:
    """Replaces the notebook by its executed self, unless a cell fails."""
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": str(path.parent)}}
    NotebookClient(
        notebook,
        timeout=CELL_SECONDS,
        startup_timeout=300,
        record_timing=False,
        resources=resources,
    ).execute()
    for cell in notebook.cells:
        # The compiler's progress names the folders of the machine that it ran on.
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    nbformat.write(notebook, partial)
    partial.replace(path)


def program(path: Path) -> str:
    """The notebook's cells as one `main`, less the kernel's own commands."""
    lines = []
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            if cell.execution_count is None:
                raise SystemExit(f"{path} has a cell that was not run; use notebooks/run")
            lines += [line for line in cell.source.splitlines() if not line.startswith(":")]
    body = "\n".join(lines)
    signature = "fn main() -> Result<(), Box<dyn std::error::Error>>"
    return f"//! {path}\n{signature} {{\n{body}\nOk(())\n}}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["execute", "program"])
    parser.add_argument("notebooks", type=Path, nargs="+")
    options = parser.parse_args()
    for path in options.notebooks:
        if options.action == "execute":
            print(f"Running {path}", flush=True)
            execute(path)
        else:
            print(program(path))


if __name__ == "__main__":
    main()
