"""Fails if the second manifest lacks a public feature of the first, or one that it turned on."""

import sys
import tomllib
from pathlib import Path


def promises(manifest: Path) -> set[str]:
    features: dict[str, list[str]] = tomllib.loads(manifest.read_text(encoding="utf-8"))["features"]

    def implied(feature: str) -> set[str]:
        return {feature}.union(
            *(implied(other) for other in features[feature] if other in features)
        )

    return {
        f"the feature `{other}`" + ("" if other == feature else f" as a part of `{feature}`")
        for feature in features
        for other in implied(feature)
        if not feature.startswith("__") and not other.startswith("__")
    }


def main() -> None:
    released, current = map(Path, sys.argv[1:])
    promised = promises(released)
    if lost := promised - promises(current):
        raise SystemExit("\n".join(f"{current} has lost {promise}" for promise in sorted(lost)))
    print(f"{current} has every released feature")


if __name__ == "__main__":
    main()
