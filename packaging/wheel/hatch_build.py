"""Fill the wheel from the CMake build in AUTORDC_BUILD_DIR, by default build/, and tag it by what the program needs."""

import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GLIBC_LIBRARY = re.compile(r"(libc|libm|libdl|librt|libpthread|ld-linux.*)\.so\.\d+")


def platform_tag(program: Path) -> str:
    """manylinux, at the newest glibc that the program asks for, if it needs no other library."""
    facts = subprocess.check_output(
        ["readelf", "--wide", "--dynamic", "--version-info", program], text=True, env=os.environ | {"LC_ALL": "C"}
    )
    libraries = re.findall(r"Shared library: \[(.+)\]", facts)
    minors = [int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", facts)]
    if "GLIBC_ABI_DT_RELR" in facts:
        minors.append(36)
    if minors and all(GLIBC_LIBRARY.fullmatch(library) for library in libraries):
        return f"manylinux_2_{max(minors)}_{platform.machine()}"
    return f"linux_{platform.machine()}"


class InstalledTreeHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build = Path(os.environ.get("AUTORDC_BUILD_DIR", Path(self.root).parents[1] / "build"))
        if not (build / "autordc").is_file():
            raise FileNotFoundError(f"there is no autordc in {build}: build it first, or set AUTORDC_BUILD_DIR")
        self.tree = Path(tempfile.mkdtemp())
        subprocess.run(["cmake", "--install", build, "--prefix", self.tree, "--strip"], check=True)
        program = self.tree / "bin/autordc"
        # A wheel cannot hold links, so libexec stays out, and the program makes its hook on first use.
        build_data["shared_scripts"] = {str(program): "autordc"}
        build_data["shared_data"] = {
            str(file): str(file.relative_to(self.tree)) for file in self.tree.glob("share/**/*") if file.is_file()
        }
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(program)}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.tree)
