# SPDX-License-Identifier: GPL-2.0-only
"""What "make install" and "make deb" put in place works with no checkout in sight.

clean-root, beside this file, goes on to install the packages in a fresh Debian root.
"""

import json
import os
import re
import shlex

import pytest

from support import (BUILD, OWN_MOUNTS, ROOT, TRACEDEC, compile_workload, need_privilege,
                     need_program, run, tracedec)

CALLER = """
#include <stdio.h>
{includes}
int main(void)
{{
        struct tracedec_session *session;
        struct tracedec_error error;

        if (tracedec_open("no-such-trace", NULL, &session, &error) == 0)
                return 1;
        puts(error.message);
        return 0;
}}
"""


def make(*arguments):
    """Takes the build as it is: other tests are running it."""
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return run("make", "-s", "--assume-old=all", f"B={BUILD}", *arguments, cwd=ROOT,
               env={**environment, "MAKE": "make --assume-old=all"})


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*")
            if path.is_symlink() or not path.is_dir()}


def commands():
    return re.findall(r"^  ([a-z]+)  ", tracedec("--help").stdout, re.M)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={directory}")
    return directory


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    need_program("dpkg-shlibdeps")
    directory = tmp_path_factory.mktemp("deb")
    make("deb", f"DEB_DIRECTORY={directory}")
    return {path.name.split("_")[0]: path for path in directory.glob("*.deb")}


def pkg_config(prefix, *arguments):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return shlex.split(run("pkg-config", *arguments, "tracedec", env=environment).stdout)


def test_destdir_is_where_files_go_and_not_what_they_say(tmp_path):
    destdir = tmp_path / "a destdir"
    make("install", f"DESTDIR={destdir}", "PREFIX=/opt/td")
    assert {"opt/td/bin/tracedec", "opt/td/lib/libtracedec.so.0", "opt/td/lib/libtracedec.a",
            "opt/td/include/tracedec/session.h", "opt/td/share/man/man1/tracedec.1",
            "opt/td/share/bash-completion/completions/tracedec"} <= files_under(destdir)
    assert pkg_config(destdir / "opt/td", "--cflags") == ["-I/opt/td/include"]


def test_uninstall_removes_all_of_ours_and_nothing_else(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    (tmp_path / "usr/local/include/tracedec/mine.h").touch()
    make("uninstall", f"DESTDIR={tmp_path}")
    assert files_under(tmp_path) == {"usr/local/include/tracedec/mine.h"}


def test_the_installed_program_works_while_the_checkout_is_hidden(prefix, tmp_path):
    need_privilege()
    compile_workload("recording/split.c", tmp_path)
    script = ('mount -t tmpfs none "$0"; "$1" record -- ./split; "$1" export --format html -o page;'
              '"$1" report --json')
    done = run(*OWN_MOUNTS, "sh", "-ec", script, ROOT, prefix / "bin/tracedec",
               cwd=tmp_path)
    assert json.loads(done.stdout)["rows"][0]["name"] == "burn"
    assert "fifty" in (tmp_path / "page").read_text()


@pytest.mark.parametrize("compiler, linkage", [("gcc", "shared"), ("g++", "shared"),
                                               ("gcc", "static")])
def test_a_program_builds_with_pkg_config(prefix, tmp_path, compiler, linkage):
    includes = "\n".join(f"#include <tracedec/{path.name}>"
                         for path in (prefix / "include/tracedec").iterdir())
    (tmp_path / "caller.c").write_text(CALLER.format(includes=includes))
    flags = pkg_config(prefix, "--cflags", "--libs", *["--static"] * (linkage == "static"))
    if linkage == "static":
        flags[flags.index("-ltracedec")] = "-l:libtracedec.a"
    run(compiler, "-Wall", "-Werror", "caller.c", *flags, cwd=tmp_path)
    environment = {"LD_LIBRARY_PATH": str(prefix / "lib")} if linkage == "shared" else {}
    assert "no-such-trace" in run("./a.out", cwd=tmp_path, env=environment).stdout


def test_the_program_and_pkg_config_give_one_version(prefix):
    assert tracedec("--version").stdout.split() == ["tracedec", *pkg_config(prefix, "--modversion")]


def test_the_manual_page_is_well_formed_and_has_every_option(prefix):
    done = run(need_program("man"), "--warnings", "-l", prefix / "share/man/man1/tracedec.1",
               env={"PATH": os.environ["PATH"], "MANWIDTH": "1000", "LC_ALL": "C.UTF-8"})
    assert done.stderr == ""
    for command in commands():
        assert f"tracedec {command}" in done.stdout
        options = re.findall(r"^ +(?:-\w, )?(--[a-z][a-z-]+)", tracedec(command, "--help").stdout,
                             re.M)
        assert options
        assert [option for option in options if option not in done.stdout] == [], command


@pytest.mark.parametrize("line, expected", [
    ("re", ["record", "report"]),
    ("record --back", ["--backend"]),
    ("record --backend ", ["auto", "kmod", "bpf", "perf"]),
    ("report --by th", ["thread"]),
    ("export --format f", ["folded", "firefox"]),
    ("validate --max", ["--max-broken"]),
    ("record -- sha256su", ["sha256sum"]),
    ("record -- ls --back", []),
    ("report ", []),
])
def test_bash_completes(prefix, line, expected):
    script = """. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _tracedec "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    done = run("bash", "-c", script, prefix / "share/bash-completion/completions/tracedec",
               TRACEDEC, *line.split(" "))
    assert set(done.stdout.split()) == set(expected) and done.stderr == ""


def test_the_package_has_the_program_and_depends_on_its_libraries(packages, tmp_path):
    depends = run("dpkg-deb", "--field", packages["tracedec"], "Depends").stdout
    assert all(name in depends for name in ("libc6", "libbpf", "libdw", "libzstd"))
    run("dpkg-deb", "--extract", packages["tracedec"], tmp_path)
    assert run(tmp_path / "usr/bin/tracedec", "--version").stdout == tracedec("--version").stdout


def test_the_dkms_package_builds_the_module_as_its_configuration_says(packages, tmp_path):
    run("dpkg-deb", "--extract", packages["tracecap-dkms"], tmp_path)
    source, = (tmp_path / "usr/src").iterdir()
    kernel = run(ROOT / "tools/fetch", "kernel", "6.12").stdout.strip()
    script = ('kernel_source_dir=$0; . ./dkms.conf; eval "${MAKE[0]}" >&2;'
              'echo "${BUILT_MODULE_LOCATION[0]}/${BUILT_MODULE_NAME[0]}.ko"')
    module = run("bash", "-ec", script, f"{kernel}/build", cwd=source,
                 env={"PATH": os.environ["PATH"]}).stdout.strip()
    assert run(need_program("modinfo"), "-F", "name", source / module).stdout == "tracecap\n"
