"""Splits the layers off the rustdoc JSON of a release that had them in `burn-geometry-models`.

`cargo semver-checks` cannot follow a re-export into another crate, so it would report them all as
missing. After this, it compares them with `burn-geometry-layers`. Takes the folder of the JSON.
"""

import json
import sys
from pathlib import Path
from typing import Any

MOVED = {"layers", "shapes", "fit", "Fitted"}


def name_of(item: dict[str, Any]) -> str:
    return str(item["name"] or item["inner"]["use"]["name"])


def main() -> None:
    models = Path(sys.argv[1], "burn_geometry_models.json")
    crate = json.loads(models.read_text(encoding="utf-8"))
    index = crate["index"]
    root = index[str(crate["root"])]
    contents = root["inner"]["module"]
    items = [index[str(number)] for number in contents["items"]]

    contents["items"] = [item["id"] for item in items if name_of(item) not in MOVED]
    models.write_text(json.dumps(crate), encoding="utf-8")

    (layers,) = (item for item in items if name_of(item) == "layers")
    contents["items"] = layers["inner"]["module"]["items"]
    contents["items"] += [item["id"] for item in items if name_of(item) in MOVED - {"layers"}]
    root["name"] = "burn_geometry_layers"
    models.with_stem(root["name"]).write_text(json.dumps(crate), encoding="utf-8")


if __name__ == "__main__":
    main()
