"""Runs a workspace's tests, of which those in the given list must fail and no others."""

import subprocess
import sys
import tomllib
from pathlib import Path


def cargo_test(target: str, *arguments: str) -> list[str]:
    command = ["cargo", "test", "--locked", "--workspace", "--test", target]
    return [*command, "--", "--exact", *arguments]


def faults(target: str, listed: dict[str, str]) -> list[str]:
    if subprocess.run(cargo_test(target, *(f"--skip={name}" for name in listed))).returncode:
        return [f"{target}: it does not build, or a test fails that is not listed"]
    found = []
    for name, reason in listed.items():
        run = subprocess.run(cargo_test(target, name), capture_output=True, text=True)
        if run.returncode == 0:
            found.append(f"{target}: {name} is listed, but passes or does not exist")
        elif not reason:
            found.append(f"{target}: {name} is listed without a reason")
        else:
            print(f"{target}: {name} fails, as listed: {reason}", flush=True)
    return found


def main() -> None:
    lists = tomllib.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    targets = dict.fromkeys(["suite", "command", "documented", *lists])
    if found := [fault for target in targets for fault in faults(target, lists.get(target, {}))]:
        raise SystemExit("\n".join(found))


if __name__ == "__main__":
    main()
