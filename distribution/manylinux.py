"""Make the wheel with pip, and tag it with the oldest manylinux that it runs on.

usage: manylinux.py PYTHON OUTPUT_DIR

Run it in the conda environment of the build. PYTHON is the one to build for, and has third_party/wheel.txt.
"""

import platform
import re
import sys
import tempfile
import zipfile
from pathlib import Path

from archive import ROOT, UNWINDER, output_of

GLIBC_OF_UNWINDER = {"GCC_12.0.0": 35, "GCC_13.0.0": 39, "GCC_14.0.0": 39}
"""The first manylinux that promises each symbol version of libgcc_s, since the host's copy may win."""


def platform_tag(package: Path) -> str:
    """The oldest whose glibc and unwinder will do. auditwheel would count the bundled libstdc++ too."""
    binaries = [file for file in (*package.rglob("*.so*"), package / "bin/sardonyx") if file.name != UNWINDER]
    needs = re.findall(r"0x\w+ 0x00 \d+ (\S+)", output_of("objdump", "--private-headers", *binaries))
    minors = [int(name.split(".")[1]) for name in needs if name.startswith("GLIBC_2.")]
    minors += [GLIBC_OF_UNWINDER[name] for name in needs if re.match(r"GCC_\d\d", name)]
    return f"manylinux_2_{max(minors)}_{platform.machine()}"


def make_wheel(python: Path, output: Path) -> Path:
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as name:
        staging = Path(name)
        output_of(
            python, "-m", "pip", "wheel", "--quiet", "--no-build-isolation", "--no-deps", "-w", staging, ROOT
        )
        [untagged] = staging.glob("*.whl")
        with zipfile.ZipFile(untagged) as wheel:
            wheel.extractall(staging)
        tag = platform_tag(staging / "sardonyx")
        tagged = output_of(python, "-m", "wheel", "tags", "--platform-tag", tag, untagged).strip()
        return (staging / tagged).replace(output / tagged)


if __name__ == "__main__":
    print(make_wheel(Path(sys.argv[1]), Path(sys.argv[2]).resolve()))
