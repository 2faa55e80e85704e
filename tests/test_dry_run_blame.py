"""A compile error says whether the user's code or a missing stand-in is at fault."""

import shutil

import pytest

import tiler
from tiler.frontends.dry_run.blame import explain_build_error
from tiler.frontends.dry_run.compiler import BuildError
from tiler.frontends.dry_run.kernel_library import KernelCode
from tiler.frontends.dry_run.records import Project, Variant

OURS, PERHAPS_OURS, YOURS = (
    "this is a gap",
    "tiler knows no such name of the vendor's; if",
    "the fault",
)
CASES = {
    '#include "lib/hccl/hccl.h"': "tiler has no stand-in",
    '#include "my_helpers.h"': "your project lacks",
    "AscendC::VectorPadding(x, x, 0, true, 64);": OURS,
    "vconv_f322f16(0, 0);": OURS,
    "AscendC::TransDataParams<int, int> params;": OURS,
    "AscendC::TPipe().InitSpmBuffer(64);": OURS,
    "AscendC::Addd(x, x, x, 64);": PERHAPS_OURS,
    "x.GetSise();": PERHAPS_OURS,
    "AscendC::Add(x, x, 64);": "if the vendor's compiler takes this call",
    "TPipe pipe;": "write AscendC::TPipe",
    "using namespace AscendC; TransDataParams<int, int> params;": OURS,
    "Same(AscendC::DataCopyParams().blockLen, uint16_t{1});": "tiler wraps the fields",
    "AscendC::DataCopyParams p; uint16_t& length = p.blockLen;": "tiler wraps the fields",
    "x.SetSize(tileLenght);": "tiler knows no such name of the vendor's, so the fault",
    "Mine<half>().Print();": YOURS,
    "Same(x);": YOURS,
    "int count = 1": YOURS,
}
FRAME = """#include "kernel_operator.h"
template <typename T> struct Mine {};
template <typename T> void Same(T, T);
void Run(AscendC::LocalTensor<float> x) {
%s
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("statement", CASES)
def test_a_compile_error_is_blamed_rightly(tmp_path, monkeypatch, compiler, statement):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    monkeypatch.setenv("CXX", compiler)
    file = tmp_path / "kernel.cpp"
    file.write_text(FRAME % statement, encoding="utf-8")
    code = KernelCode(str(file), Project(str(tmp_path)), tiler.load_chip("910b"))
    with pytest.raises(BuildError) as raised:
        code.build(f'#include "{file}"\n', Variant())
    remark = explain_build_error(raised.value, "kernel")
    assert remark.fix.startswith(CASES[statement]), remark.message
    assert remark.place.file == str(file)


def test_a_compiler_that_crashes_is_blamed_itself():
    output = "In file included from /op/k.cpp:8:\n/op/k.h:3:4: internal compiler error: in tsubst\n"
    remark = explain_build_error(BuildError(output), "kernel")
    assert "the compiler itself crashes" in remark.message
    assert "CXX=clang++" in remark.fix
