# SPDX-License-Identifier: GPL-2.0-only
"""A guest's kernel, a distribution's or the user's own, and the modules built against it."""

import fcntl
import gzip
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import PROJECT, GuestError
from .architecture import ARCHITECTURES, HOST_ARCH

# What the guest needs to reach the host, in the order of loading.
BOOT_MODULES = (
    "drivers/virtio/virtio_ring", "drivers/virtio/virtio", "drivers/virtio/virtio_pci_modern_dev",
    "drivers/virtio/virtio_pci_legacy_dev", "drivers/virtio/virtio_pci",
    "drivers/char/virtio_console", "fs/fuse/fuse", "fs/fuse/virtiofs",
)
BOOT_OPTIONS = ("BLK_DEV_INITRD", "DEVTMPFS", "TMPFS", "CGROUPS", "VIRTIO_PCI", "VIRTIO_CONSOLE",
                "VIRTIO_FS")
UNUSED_BUILD_SECONDS = 24 * 3600


def unzstd(data: bytes) -> bytes:
    result = subprocess.run(["zstd", "-dc"], input=data, capture_output=True)
    if result.returncode:
        raise ValueError(result.stderr.decode(errors="replace").strip())
    return result.stdout


DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes, ".xz": lzma.decompress, ".gz": gzip.decompress, ".zst": unzstd}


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
                  and not path.name.endswith((".mod.c", "kernel_features.h")))


def read_module(path: Path) -> bytes:
    try:
        content = DECOMPRESSORS[path.name.rpartition(".ko")[2]](path.read_bytes())
    except (KeyError, ValueError, EOFError, lzma.LZMAError):
        content = b""
    if not content.startswith(b"\x7fELF"):
        raise GuestError(f"{path} is not a kernel module; --module takes NAME.ko, which may be "
                         "compressed, or a directory with a Kbuild file")
    return content


def cached_directory(identity: object) -> Path:
    directory = (cache_directory() / "modules"
                 / hashlib.sha256(repr(identity).encode()).hexdigest()[:16])
    directory.mkdir(parents=True, exist_ok=True)
    os.utime(directory)
    return directory


def copy_prebuilt_module(path: Path) -> Path:
    """The guest cannot see the host's /tmp, and its insmod may not know the compression."""
    content = read_module(path)
    copy = cached_directory(content) / (path.name.rpartition(".ko")[0] + ".ko")
    partial = copy.with_suffix(f".{os.getpid()}")
    partial.write_bytes(content)
    return partial.replace(copy)


def relocated_headers(root: Path, headers: Path) -> Path:
    """Debian's headers name /usr/src in their Makefile. The user's copy is left as it is."""
    makefile = (headers / "Makefile").read_text()
    directory = cached_directory((headers, makefile))
    with open(directory / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "Makefile").exists():
            # With vmlinux at hand, kbuild would want pahole to give each module BTF.
            for entry in headers.iterdir():
                if entry.name not in ("Makefile", "vmlinux"):
                    (directory / entry.name).symlink_to(entry)
            makefile = re.sub(r"(?<=[\s=])/usr/src/", lambda _: f"{root}/usr/src/", makefile)
            (directory / "Makefile").write_text(makefile.replace(f"{headers}\n", f"{directory}\n"))
    return directory


@dataclass
class Kernel:
    arch: str
    image: Path
    config: Path
    kdir: Path | None  # None without headers
    modules: Path

    @staticmethod
    def find(name: str, arch: str) -> "Kernel":
        debian_kernels, image = ARCHITECTURES[arch].kernels, ARCHITECTURES[arch].board.image
        if name in debian_kernels:
            directory = fetch("kernel", name, arch)
            return Kernel(arch, directory / "vmlinuz", directory / "build/.config",
                          (directory / "build").resolve(), directory / "modules/kernel")
        directory = Path(name).resolve()
        kernel: Kernel | None
        if (directory / image).is_file() and (directory / ".config").is_file():
            kernel = Kernel(arch, directory / image, directory / ".config", directory, directory)
        else:
            kernel = Kernel.unpacked(directory, arch) or Kernel.unpacked(directory / "root", arch)
        if not kernel:
            raise GuestError(f"{name} has neither {image} and .config nor boot/vmlinuz-*; "
                             f"--kernel takes {', '.join(debian_kernels)}, a kernel's build "
                             "directory, or one in which a distribution's packages are unpacked")
        missing = [f"CONFIG_{option}" for option in BOOT_OPTIONS if not kernel.has(option)]
        if missing:
            raise GuestError(f"the kernel in {name} lacks {', '.join(missing)}; "
                             "merge tools/guest/boot.config into its configuration")
        return kernel

    @staticmethod
    def unpacked(root: Path, arch: str) -> "Kernel | None":
        """The kernel that "dpkg -x", rpm2cpio or tar has put under root."""
        images = {path.name.partition("-")[2]: path for path in root.glob("boot/vmlinu[xz]-*")}
        images |= {path.parent.name: path for lib in ("lib", "usr/lib")
                   for path in root.glob(f"{lib}/modules/*/vmlinuz")}
        if not images:
            return None
        if len(images) > 1:
            raise GuestError(f"{root} holds the kernels {', '.join(sorted(images))}; "
                             "unpack each into a directory of its own")
        [(release, image)] = images.items()

        def first(*names: str) -> Path | None:
            return next((root / name for name in names if (root / name).exists()), None)

        modules = first(f"usr/lib/modules/{release}/kernel", f"lib/modules/{release}/kernel")
        headers = first(f"usr/src/linux-headers-{release}/.config",
                        f"usr/src/kernels/{release}/.config")
        config = first(f"boot/config-{release}", f"usr/lib/modules/{release}/config",
                       f"lib/modules/{release}/config") or headers
        if not config or not modules:
            raise GuestError(f"{root} lacks the {'modules' if config else 'configuration'} of "
                             f"Linux {release}; unpack all of its packages there")
        kdir = relocated_headers(root, headers.parent) if headers else None
        return Kernel(arch, image, config, kdir, modules)

    def has(self, option: str) -> bool:
        return f"\nCONFIG_{option}=" in self.config.read_text()

    def boot_modules(self) -> list[bytes]:
        paths = (self.modules / f"{name}.ko{suffix}"
                 for name in BOOT_MODULES for suffix in DECOMPRESSORS)
        return [read_module(path) for path in paths if path.exists()]

    def build_module(self, directory: Path) -> Path:
        """Returns the directory with the .ko files. Builds are kept by the hash of their input."""
        if not self.kdir:
            raise GuestError(f"cannot build {directory}, since the headers of {self.image} are "
                             "not unpacked beside it; give --module a prebuilt .ko file")
        files = {f"module/{path.name}": path.read_bytes() for path in module_sources(directory)}
        files["include/uapi/tracecap.h"] = (PROJECT / "include/uapi/tracecap.h").read_bytes()
        build = cached_directory((str(self.kdir), self.image.stat().st_mtime_ns, files))
        with open(build / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (build / "done").exists():
                for name, content in files.items():
                    (build / name).parent.mkdir(parents=True, exist_ok=True)
                    (build / name).write_bytes(content)
                self.run_kbuild(build / "module", directory)
                (build / "done").touch()
        for old in build.parent.iterdir():
            if old.stat().st_mtime < time.time() - UNUSED_BUILD_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        return build / "module"

    def run_kbuild(self, build: Path, origin: Path) -> None:
        command = ["make", "-s", f"-j{os.cpu_count()}", "-C", str(self.kdir), f"M={build}",
                   "TRACECAP_TEST=y", "modules"]
        if self.arch != HOST_ARCH:
            arch = ARCHITECTURES[self.arch]
            command += [f"ARCH={arch.kbuild}", f"CROSS_COMPILE={arch.triplet}-"]
        # A calling make exports variables, such as ARCH and CFLAGS, that mean something to kbuild.
        env = {name: value for name, value in os.environ.items()
               if name in ("PATH", "HOME", "TMPDIR", "LLVM") or name.startswith("CCACHE_")}
        result = subprocess.run(command, env=env, text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT)
        if result.returncode:
            raise GuestError(f"cannot build {origin} against {self.kdir}:\n"
                             + result.stdout.replace(str(build), str(origin)))
