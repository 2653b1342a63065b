"""Reads the samples as `docs/files.md` tells NumPy's users to."""

import zlib
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

SAMPLES = Path(__file__).parent / "1"


def checksum(path: Path) -> str:
    with safe_open(path, "numpy") as file:
        notes = sorted(note for note in file.metadata().items() if note[0] != "crc32")
        contents = "".join(f"{key} {value}\n" for key, value in notes).encode()
        for name in sorted(file.keys()):
            array, dtype = file.get_tensor(name), file.get_slice(name).get_dtype()
            contents += f"{name} {dtype} {list(array.shape)}\n".encode() + array.tobytes()
    return str(zlib.crc32(contents))


for path in SAMPLES.parent.glob("*/*.safetensors"):
    assert safe_open(path, "numpy").metadata()["crc32"] == checksum(path), path

volumes = load_file(SAMPLES / "volumes.safetensors")
np.testing.assert_array_equal(volumes["values"], np.arange(48).reshape(2, 1, 2, 3, 4) / 8)
np.testing.assert_array_equal(volumes["spacing"], [[0.5, 1, 2]])
np.testing.assert_array_equal(load_file(SAMPLES / "padded.safetensors")["counts"], [[4, 3]])
ragged = load_file(SAMPLES / "ragged.safetensors")
np.testing.assert_array_equal(ragged["geometry_offsets"], [0, 2, 2, 5])
np.testing.assert_array_equal(ragged["part_offsets"], [0, 2, 4, 8, 11, 16])
np.testing.assert_array_equal(ragged["part_kinds"], [1, 0, 4, 2, 3])
union = load_file(SAMPLES.with_name("2") / "union.safetensors")
np.testing.assert_array_equal(union["reversed_parts"], [1])
