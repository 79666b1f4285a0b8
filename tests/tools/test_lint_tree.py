# SPDX-License-Identifier: GPL-2.0-only
"""tools/lint-tree refuses what breaks the layout of the sources, and nothing else."""

import pytest

from support import ROOT, run


def lint(root, files, status):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return run(ROOT / "tools/lint-tree", root, status=status).stdout


def test_allowed_includes_pass(tmp_path):
    assert not lint(tmp_path, {
        "output/report/a.c": '#include "session/inspect.h"\n#include <linux/types.h>\n',
        "image/b.c": '#include "base/array.h"\n/* An EM_X86_64 in a comment is no test. */\n',
        "arch/x86_64/c.c": "int machine = EM_X86_64;\n",
    }, 0)


@pytest.mark.parametrize("files, complaint", [
    ({"output/a.c": '#include "import/import.h"'}, "a.c:1: output/ may not include import/"),
    ({"import/a.c": '#include "../capture/host.h"'}, "import/ may not include capture/host.h"),
    ({"output/a.c": '#include "session/session.h"'}, "may not include session/session.h"),
    ({"cli/a.c": '#include "base/array.h"'}, "cli/ may not include base/array.h"),
    ({"image/a.c": "/*\n */\nif (machine == EM_AARCH64)"}, "a.c:3: EM_AARCH64 tests the machine"),
    ({"unwind/a.c": "if (arch->lr != NO_REG)"}, "tests the machine"),
    ({"misc/a.c": ""}, "lacks misc/"),
    ({f"base/{number}.c": "" for number in range(21)}, "more than 20 sources"),
])
def test_a_break_of_the_layout_is_named(tmp_path, files, complaint):
    assert complaint in lint(tmp_path, files, 1)
