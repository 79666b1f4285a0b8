# SPDX-License-Identifier: GPL-2.0-only
"""validate BINARY: planted faults, compiler output, each kind of file and table, and bad input."""

import re

import pytest
from support.planted_faults import (CORRECT, FAULTS, X86, blamed, build_library, finding_for,
                                    symbols, validate)

from support import WORKLOADS, compile_workload, need_conda, need_program, run, tracedec

ARM64 = "aarch64-linux-gnu-"
PLANTED = [name for name, _, _ in FAULTS] + ["late_row"]
ALL_PLANTED = sorted(PLANTED + X86 * ["opaque_adjust", "opaque_register", "opaque_scratch",
                                      "opaque_overwrites", "short_frame", "hijacks_return"])
only_x86 = pytest.mark.skipif(not X86, reason="the functions are written for x86-64")


def wrong(result):
    return sorted(set(blamed(result, "wrong-rule")))


def unchecked(result):
    return {entry["name"]: entry["reason"] for entry in result["coverage"]["functions_unchecked"]}


def system_file(name):
    return run("gcc", f"-print-file-name={name}").stdout.strip()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="module")
def result(library):
    return validate(library, status=1)


@pytest.fixture(scope="module")
def faults_object(tmp_path_factory):
    return compile_workload("faults.S", tmp_path_factory.mktemp("object") / "faults.o", "-c")


def test_each_planted_fault_is_blamed_on_its_function_and_no_other(result):
    assert wrong(result) == ALL_PLANTED
    assert blamed(result, "no-rule") == ["no_cfi"]
    assert not set(CORRECT) & set(unchecked(result)) - {"frame_without_cfi"}


@pytest.mark.parametrize("function, cause, fix", FAULTS)
def test_a_finding_gives_the_first_instruction_its_line_and_the_fix(result, library, function,
                                                                    cause, fix):
    finding = finding_for(result, function, "wrong-rule")
    table = symbols(library)
    assert (finding["cause"], finding["offset"]) == (cause, table[f"{function}_at"])
    assert fix in finding["fix"] and finding["samples"] == 0
    place = run("addr2line", "-e", library, hex(table[function] + finding["offset"])).stdout
    assert place.split()[0] == f"{finding['file']}:{finding['line']}"


def test_a_finding_counts_the_instructions_at_which_the_rule_is_wrong(result):
    assert finding_for(result, "late_row", "wrong-rule")["places"] == 1
    assert finding_for(result, "missing_adjust", "wrong-rule")["places"] == (4 if X86 else 3)


def test_planted_faults_are_found_in_arm64_code(tmp_path):
    library = compile_workload("faults.S", tmp_path / "libfaults.so", "-shared",
                               compiler=f"{ARM64}gcc")
    result = validate(library, status=1)
    table = symbols(library)
    assert {(finding["function"], finding["offset"]) for finding in result["findings"]
            if finding["kind"] == "wrong-rule"} == \
        {(name.removesuffix("_at"), offset) for name, offset in table.items()
         if name.endswith("_at")}


def test_an_object_file_and_an_archive_have_the_findings_of_the_library(faults_object, tmp_path):
    assert wrong(validate(faults_object, status=1)) == ALL_PLANTED
    other = compile_workload("validate/compiled.cc", tmp_path / "compiled.o", "-c")
    run("ar", "rcs", tmp_path / "libboth.a", other, faults_object)
    result = validate(tmp_path / "libboth.a", status=1)
    assert wrong(result) == ALL_PLANTED
    assert {finding["module"] for finding in result["findings"]} == {"libboth.a(faults.o)"}


@pytest.mark.parametrize("program, suffix", [("xz", "xz"), ("zstd", "zst")])
def test_a_compressed_module_is_read(faults_object, tmp_path, program, suffix):
    module = tmp_path / "faults.ko"
    module.write_bytes(faults_object.read_bytes())
    run(need_program(program), module)
    packed = tmp_path / f"faults.ko.{suffix}"
    result = validate(packed, status=1)
    assert (wrong(result), result["findings"][0]["module"]) == (ALL_PLANTED, "faults.ko")
    packed.write_bytes(packed.read_bytes()[:-200])
    assert "is damaged" in tracedec("validate", packed, status=2).stderr


def test_the_debug_file_gives_a_stripped_file_its_debug_frame(tmp_path):
    (tmp_path / "sections.h").write_text(".cfi_sections .debug_frame\n")
    library = build_library(tmp_path, "-include", tmp_path / "sections.h", "-nostdlib")
    run("objcopy", "--only-keep-debug", library, tmp_path / "faults.debug")
    run("strip", library)
    assert "has no unwind table" in tracedec("validate", library, status=2).stderr
    result = validate(library, "--debug-file", tmp_path / "faults.debug", status=1)
    assert wrong(result) == ALL_PLANTED
    assert "the .debug_frame rule" in result["findings"][0]["message"]
    assert "the build IDs differ" in \
        tracedec("validate", library, "--debug-file", need_program("true"), status=2).stderr


@only_x86
def test_idioms_of_assembly_raise_no_false_alarm(tmp_path):
    result = validate(compile_workload("validate/idioms.S", tmp_path / "idioms.o", "-c"))
    assert result["findings"] == []
    assert unchecked(result) == {"switches_stack": "it moves to another stack",
                                 "drops_return_address": "it does not return with its caller's SP"}


def compile_shapes(output, compiler, *flags):
    run(need_program(compiler), "-O2", "-fstack-clash-protection", *flags, "-o", output,
        WORKLOADS / "validate/compiled.cc")
    return output


@pytest.mark.parametrize("command", [("g++",), ("g++", "-O0"),
                                     ("g++", "-Os", "-fno-omit-frame-pointer"), ("clang++",)],
                         ids=" ".join)
def test_all_of_a_compilers_output_is_checked_and_passes(command, tmp_path):
    result = validate(compile_shapes(tmp_path / "compiled.o", *command, "-c"))
    assert (result["findings"], unchecked(result)) == ([], {})
    assert result["coverage"]["functions_checked"] >= 6


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-mbranch-protection=standard"]], ids=" ".join)
def test_arm64_compiler_output_is_checked_and_passes(flags, tmp_path):
    result = validate(compile_workload("recording/frames.c", tmp_path / "frames.o", "-c", *flags,
                                       "-fstack-clash-protection", compiler=f"{ARM64}gcc"))
    assert (result["findings"], unchecked(result)) == ([], {})


def test_no_changed_offset_in_a_compilers_output_passes(tmp_path):
    """Each is a finding, or else the function is not called checked."""
    lines = compile_shapes(tmp_path / "compiled.s", "g++", "-S").read_text().splitlines()
    objects = []
    for number, line in enumerate(lines):
        if match := re.fullmatch(r"(\s*\.cfi_(?:def_cfa|def_cfa_offset|offset)\s.*?)(-?\d+)", line):
            changed = [*lines[:number], f"{match[1]}{int(match[2]) * 3}", *lines[number + 1:], ""]
            objects.append(tmp_path / f"line{number + 1}.o")
            run("as", "-o", objects[-1], input="\n".join(changed))
    result = validate(*objects, status=1)
    found = {finding["module"] for finding in result["findings"]}
    doubted = {entry["module"] for entry in result["coverage"]["functions_unchecked"]}
    assert found | doubted == {path.name for path in objects}
    assert len(found) > 0.9 * len(objects) > 30


@only_x86
def test_the_wrong_rule_in_the_c_library_is_found():
    result = validate(system_file("libc.a"), "--function", "__mpn_addmul_1", status=None)
    listing = run("objdump", "--disassemble=__mpn_addmul_1", system_file("libc.a")).stdout
    if not re.search(r"<__mpn_addmul_1>:\n.*push +%rbx", listing):
        pytest.skip("this C library has another __mpn_addmul_1")
    finding = finding_for(result, "__mpn_addmul_1", "wrong-rule")
    assert (finding["cause"], finding["offset"]) == ("cfa", 1)


@pytest.mark.parametrize("name", ["libstdc++.so.6",
                                  pytest.param("cc1plus", marks=pytest.mark.slow)])
def test_a_large_compiled_program_passes_on_any_number_of_threads(name):
    outputs = {tracedec("validate", system_file(name), "--min-checked", 98, "--coverage", "-j",
                        jobs).stdout for jobs in (1, 3)}
    assert len(outputs) == 1


def test_coverage_lists_what_was_not_checked_and_min_checked_counts_it(library, result):
    assert unchecked(result)["no_cfi"] == "it has no unwind rule"
    coverage = result["coverage"]
    assert coverage["functions"] == coverage["functions_checked"] + len(unchecked(result))
    text = tracedec("validate", library, "--coverage", "--fail-on", "none").stdout
    assert "no_cfi in libfaults.so: it has no unwind rule" in text
    assert "--min-checked" in tracedec("validate", library, "--fail-on", "none", "--min-checked",
                                       100, status=2).stderr


def test_code_with_neither_rule_nor_symbol_counts_as_unchecked(tmp_path):
    bare = compile_shapes(tmp_path / "bare.o", "g++", "-c", "-fPIC", "-fvisibility=hidden")
    run("objcopy", "-R", ".eh_frame", "-R", ".rela.eh_frame", bare)
    source = "int exported(int a) { return a + 1; }"
    for name, objects, status in [("whole.so", [], 0), ("part.so", [bare], 2)]:
        run("gcc", "-shared", "-s", "-o", tmp_path / name, *objects, "-x", "c", "-", input=source)
        tracedec("validate", tmp_path / name, "--min-checked", 50, status=status)


def test_repeated_options_add_to_their_lists(library):
    result = validate(library, "--function", "late_row", "--function", "frameless", "--function",
                      "missing_adjust", status=1)
    assert (wrong(result), result["coverage"]["functions"]) == (["late_row", "missing_adjust"], 3)
    assert "is in none of the files" in tracedec("validate", library, "--function", "frameless",
                                                 "--function", "misspelt", status=2).stderr
    validate(library, "--function", "no_cfi", "--function", "frameless")
    validate(library, "--function", "no_cfi", "--fail-on", "no-rule", "--fail-on", "cfa", status=1)


def section(path, name):
    """Its offset in the file."""
    listing = run("readelf", "-SW", path).stdout
    return int(re.search(rf" {re.escape(name)} .*? \w{{16}} (\w+)", listing)[1], 16)


def patched(path, output, offset, data):
    contents = bytearray(path.read_bytes())
    contents[offset:offset + len(data)] = data
    output.write_bytes(contents)
    return output


@pytest.fixture(params=[1, pytest.param(2, marks=pytest.mark.runtimes),
                        pytest.param(3, marks=pytest.mark.runtimes)])
def with_sframe(request, tmp_path):
    """The planted faults, with .eh_frame and with SFrame of the version in the parameter."""
    flags = []
    if request.param > 1:
        release = {2: "2.43", 3: "2.46"}[request.param]
        prefix = need_conda(f"binutils_impl_linux-64-{release}")
        flags = ["-B", prefix / "x86_64-conda-linux-gnu/bin"]
    elif "--gsframe" not in run("as", "--help").stdout:
        pytest.skip("this assembler cannot write SFrame")
    return compile_workload("faults.S", tmp_path / "libfaults.so", "-shared", "-nostdlib",
                            "-Wa,--gsframe", "-Wl,-Bsymbolic", *flags)


def test_a_wrong_row_is_found_in_sframe_alone(with_sframe):
    run("objcopy", "--rename-section", ".eh_frame=.gone", "-R", ".eh_frame_hdr", with_sframe)
    result = validate(with_sframe, status=1)
    assert {"missing_adjust", "wrong_epilogue", "late_row"} <= set(wrong(result)) <= \
        set(ALL_PLANTED)
    finding = finding_for(result, "missing_adjust", "wrong-rule")
    assert finding["offset"] == symbols(with_sframe)["missing_adjust_at"]
    assert "the .sframe rule" in finding["message"]


@only_x86
def test_two_tables_that_differ_are_a_finding(with_sframe, tmp_path):
    validate(with_sframe, "--function", "frameless")
    fixed_return_offset = section(with_sframe, ".sframe") + 6
    changed = patched(with_sframe, tmp_path / "changed.so", fixed_return_offset, b"\xf0")
    findings = validate(changed, "--function", "frameless", status=1)["findings"]
    assert {finding["cause"] for finding in findings} == {"tables-differ", "return-address"}


def test_an_unknown_version_of_sframe_is_refused(with_sframe, tmp_path):
    version_offset = section(with_sframe, ".sframe") + 2
    changed = patched(with_sframe, tmp_path / "new.so", version_offset, b"\x09")
    assert "has SFrame version 9" in tracedec("validate", changed, status=2).stderr


def test_a_damaged_entry_costs_only_its_function(library, tmp_path):
    frames = run("readelf", "--debug-dump=frames", library).stdout
    start = symbols(library)["wrong_register"]
    entry = int(re.search(rf"^(\w+) .* FDE .*pc=0*{start:x}\.\.", frames, re.M)[1], 16)
    first_instruction = section(library, ".eh_frame") + entry + 17
    result = validate(patched(library, tmp_path / "damaged.so", first_instruction, b"\x3f"),
                      status=1)
    assert wrong(result) == [name for name in ALL_PLANTED if name != "wrong_register"]
    assert "damaged" in unchecked(result)["wrong_register"]


def test_files_that_cannot_be_checked_are_refused_with_the_cause(library, faults_object, tmp_path):
    def error(*paths):
        return tracedec("validate", *paths, status=2).stderr

    bare = compile_workload("validate/compiled.cc", tmp_path / "bare.o", "-c")
    run("objcopy", "-R", ".eh_frame", "-R", ".rela.eh_frame", bare)
    assert "bare.o has no unwind table" in error(bare)
    assert "bare.o has no unwind table" in error(library, bare)
    assert "ELF machine 8" in error(patched(library, tmp_path / "mips.so", 18, b"\x08"))
    assert "cannot open" in error(library, tmp_path / "missing.so")
    run("ar", "rcsT", tmp_path / "thin.a", faults_object)
    assert "is a thin archive" in error(tmp_path / "thin.a")


def test_a_file_without_code_does_not_spoil_a_list(faults_object, tmp_path):
    run("gcc", "-x", "c", "-c", "-o", tmp_path / "data.o", "-", input="int data = 1;")
    assert wrong(validate(tmp_path / "data.o", faults_object, status=1)) == ALL_PLANTED
    assert "has no unwind table" in tracedec("validate", tmp_path / "data.o", status=2).stderr
