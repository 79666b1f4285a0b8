# SPDX-License-Identifier: GPL-2.0-only
"""A guest's kernel, Debian's or the user's own, and the modules built against it."""

import fcntl
import gzip
import hashlib
import lzma
import os
import platform
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import PROJECT, GuestError

HOST_ARCH = "arm64" if platform.machine() == "aarch64" else platform.machine()
TRIPLETS = {"x86_64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
DEBIAN_KERNELS = ("6.1", "6.12", "6.12-16k", "newest", "newest-rt")
IMAGES = {"x86_64": "arch/x86/boot/bzImage", "arm64": "arch/arm64/boot/Image"}
# What the guest needs to reach the host, in the order of loading.
BOOT_MODULES = (
    "drivers/virtio/virtio_ring", "drivers/virtio/virtio", "drivers/virtio/virtio_pci_modern_dev",
    "drivers/virtio/virtio_pci_legacy_dev", "drivers/virtio/virtio_pci",
    "drivers/char/virtio_console", "fs/fuse/fuse", "fs/fuse/virtiofs",
)
BOOT_OPTIONS = ("BLK_DEV_INITRD", "DEVTMPFS", "TMPFS", "CGROUPS", "VIRTIO_PCI", "VIRTIO_CONSOLE",
                "VIRTIO_FS")
DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes, ".xz": lzma.decompress, ".gz": gzip.decompress}
UNUSED_BUILD_SECONDS = 24 * 3600


def fetch(*what: str) -> Path:
    result = subprocess.run([PROJECT / "tools/fetch", *what], stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise GuestError(f"'tools/fetch {' '.join(what)}' failed")
    return Path(result.stdout.strip())


def cache_directory() -> Path:
    return fetch("--path", "source").parent


def module_sources(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir()
                  if (path.suffix in (".c", ".h", ".S") or path.name in ("Kbuild", "Makefile"))
                  and not path.name.endswith(".mod.c"))


@dataclass
class Kernel:
    arch: str
    image: Path
    kdir: Path
    modules: Path

    @staticmethod
    def find(name: str, arch: str) -> "Kernel":
        if name in DEBIAN_KERNELS:
            directory = fetch("kernel", name, arch)
            return Kernel(arch, directory / "vmlinuz", (directory / "build").resolve(),
                          directory / "modules/kernel")
        directory = Path(name).resolve()
        if not (directory / IMAGES[arch]).is_file() or not (directory / ".config").is_file():
            raise GuestError(f"{name} has no {IMAGES[arch]} and .config; --kernel takes "
                             f"{', '.join(DEBIAN_KERNELS)} or a kernel's build directory")
        kernel = Kernel(arch, directory / IMAGES[arch], directory, directory)
        missing = [f"CONFIG_{option}" for option in BOOT_OPTIONS if not kernel.has(option)]
        if missing:
            raise GuestError(f"the kernel in {name} lacks {', '.join(missing)}; "
                             "merge tools/guest/boot.config into its configuration")
        return kernel

    def has(self, option: str) -> bool:
        return f"\nCONFIG_{option}=" in (self.kdir / ".config").read_text()

    def boot_modules(self) -> list[bytes]:
        paths = (self.modules / f"{name}.ko{suffix}"
                 for name in BOOT_MODULES for suffix in DECOMPRESSORS)
        return [DECOMPRESSORS[path.name.partition(".ko")[2]](path.read_bytes())
                for path in paths if path.exists()]

    def build_module(self, directory: Path) -> Path:
        """Returns the directory with the .ko files. Builds are kept by the hash of their input."""
        files = {f"module/{path.name}": path.read_bytes() for path in module_sources(directory)}
        files["include/uapi/tracecap.h"] = (PROJECT / "include/uapi/tracecap.h").read_bytes()
        identity = (str(self.kdir), self.image.stat().st_mtime_ns, files)
        builds = cache_directory() / "modules"
        build = builds / hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        build.mkdir(parents=True, exist_ok=True)
        with open(build / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (build / "done").exists():
                for name, content in files.items():
                    (build / name).parent.mkdir(parents=True, exist_ok=True)
                    (build / name).write_bytes(content)
                self.run_kbuild(build / "module", directory)
                (build / "done").touch()
            os.utime(build)
        for old in builds.iterdir():
            if old.stat().st_mtime < time.time() - UNUSED_BUILD_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        return build / "module"

    def run_kbuild(self, build: Path, origin: Path) -> None:
        command = ["make", "-s", f"-j{os.cpu_count()}", "-C", str(self.kdir), f"M={build}",
                   "TRACECAP_TEST=y", "modules"]
        if self.arch != HOST_ARCH:
            command += [f"ARCH={self.arch}", f"CROSS_COMPILE={TRIPLETS[self.arch]}-"]
        # A calling make exports variables, such as ARCH and CFLAGS, that mean something to kbuild.
        env = {name: value for name, value in os.environ.items()
               if name in ("PATH", "HOME", "TMPDIR", "LLVM") or name.startswith("CCACHE_")}
        result = subprocess.run(command, env=env, text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT)
        if result.returncode:
            raise GuestError(f"cannot build {origin} against {self.kdir}:\n"
                             + result.stdout.replace(str(build), str(origin)))
