# SPDX-License-Identifier: GPL-2.0-only
"""What a guest boots from: busybox, the virtio modules, and scripts that say what to run."""

import shlex
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from . import PROJECT, GuestError
from .architecture import HOST_ARCH
from .kernel import Kernel, fetch

# The guest has its own of these, which hide the host's.
PRIVATE_DIRECTORIES = ("/tmp", "/run", "/var/tmp", "/dev/shm")


@dataclass
class Job:
    command: list[str]
    environment: dict[str, str]
    writable: list[Path]
    readable: list[Path]
    busybox_only: bool


def cpio(files: dict[str, bytes | None]) -> bytes:
    """An archive in the "newc" format. None stands for a directory."""
    archive = bytearray()
    for inode, (name, content) in enumerate([*files.items(), ("TRAILER!!!", b"")], 1):
        mode = (stat.S_IFDIR if content is None else stat.S_IFREG) | 0o755
        fields = (inode, mode, 0, 0, 1, 0, len(content or b""), 0, 0, 0, 0, len(name) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in (header.encode(), content or b""):
            archive += part + bytes(-len(part) % 4)
    return bytes(archive)


def busybox(arch: str) -> bytes:
    path = shutil.which("busybox") if arch == HOST_ARCH else fetch("sysroot", arch) / "bin/busybox"
    content = Path(path).read_bytes() if path else b""
    if not content or b"/ld-linux" in content[:4096]:
        raise GuestError("no static busybox; install busybox-static")
    return content


def mounts(job: Job, arch: str) -> str:
    host_root = arch == HOST_ARCH and not job.busybox_only
    lines = []

    def mount(options: str, source: str, target: Path | str) -> None:
        target = shlex.quote(f"/new{target}")
        lines.append(f"mkdir -p {target}; mount {options} {shlex.quote(source)} {target}")

    if host_root:
        mount("-o bind", "/host", "")
    else:
        mount("-t tmpfs", "tmpfs", "")
        lines.append("(cd /new; mkdir -p proc sys dev tmp run var/tmp; ln -s usr/bin usr/lib .)")
        if job.busybox_only:
            mount("-o bind", "/bin", "/usr/bin")
        else:
            for name in ("usr", "etc"):
                mount("-o bind", f"/host{fetch('sysroot', arch)}/{name}", f"/{name}")
    lines.append("system_directories")
    # A directory is mounted before those inside it.
    for directory in sorted({*job.readable, *job.writable}):
        if directory in job.writable:
            mount("-t virtiofs", f"share{job.writable.index(directory)}", directory)
        elif not host_root or any(directory.is_relative_to(name) for name in PRIVATE_DIRECTORIES):
            mount("-o bind", f"/host{directory}", directory)
    return "\n".join(lines) + "\n"


def build(job: Job, kernel: Kernel) -> bytes:
    variables = [f"{name}={value}" for name, value in job.environment.items()]
    # busybox's shell would prefer its own applets to the programs on PATH.
    command = shlex.join(["/usr/bin/env", "-i", *variables, *job.command])
    files: dict[str, bytes | None] = dict.fromkeys(
        ("bin", "dev", "host", "modules", "new", "proc", "sys"))
    files["bin/busybox"] = busybox(kernel.arch)
    files["init"] = Path(__file__).with_name("init").read_bytes()
    files["mounts"] = mounts(job, kernel.arch).encode(errors="surrogateescape")
    files["command"] = f"cd {shlex.quote(str(PROJECT))} && exec {command}".encode(
        errors="surrogateescape")
    for order, module in enumerate(kernel.boot_modules()):
        files[f"modules/{order:02}.ko"] = module
    return cpio(files)
