"""`plan` and `tune` on a project find faster values that are correct, and give them as a patch."""

import csv
import json
import shutil
import subprocess

import pytest
from conftest import ROOT

import tiler

HOST, KERNEL = "op_host/scale_add_tiling.cpp", "op_kernel/scale_add.cpp"
TILES = "{tileLength: [512, 4096, 15872, 32768]}"


class Copy:
    """The example project, with a file of the test's own."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "op.yaml"
        shutil.copytree(ROOT / "examples" / "scale_add", folder)
        self.serve()

    def serve(self, rows="[512]", free=TILES):
        tensors = "".join(
            f"  - {{name: {name}, dtype: fp32, shape: [rows, 4000]}}\n"
            for name in ("x", "residual")
        )
        head = f"chip: 910b\nproject: .\nparams: {{rows: {rows}}}\nattrs: {{alpha: 0.5}}\n"
        self.file.write_text(f"{head}free: {free}\ntensors:\n{tensors}")

    def change(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))


@pytest.fixture
def project(tmp_path_factory):
    """A fresh copy, always at one path: builds are kept by path, and so the tests share them."""
    folder = tmp_path_factory.getbasetemp() / "tuned-project"
    shutil.rmtree(folder, ignore_errors=True)
    return Copy(folder)


def apply(patch, folder):
    subprocess.run(["git", "apply", patch], cwd=folder, check=True)


def read_files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", ["t1", "t2"])
def test_a_slow_project_gets_a_patch_that_is_faster_and_passes(shared, cli, tmp_path, name):
    folder = shutil.copytree(shared / "checks" / "projects" / name, tmp_path / name)
    result = json.loads(cli("tune --json --trials 24 --patch", tmp_path / "a.diff", folder).out)
    assert result["gain"] > 0.4
    if name == "t1":
        assert 2048 <= result["tiling"]["tileLength"] <= 9216
    else:
        assert result["tiling"]["BUFFER_NUM"] == 2
        assert result["tiling"]["BLOCK_DIM"] >= 24
    apply(tmp_path / "a.diff", folder)
    assert tiler.check(folder, strict=True).ok
    assert json.loads(cli("explain --json", folder).out)["time_us"] == result["time_us"]


def test_only_correct_values_count_and_the_project_is_left_alone(project, cli):
    before = read_files(project.folder)
    plan = tiler.plan(project.file)
    assert plan.tiling == {"tileLength": 4096}
    assert plan.present["tiling"] == {"tileLength": 512}
    assert plan.gain == pytest.approx(1 - plan.time_us / plan.present["time_us"])
    assert "copies of" in plan.reason
    dropped = {each["rule"]: each["tiling"]["tileLength"] for each in plan.dropped}
    assert dropped == {"reserved": 15872, "overflow": 32768}
    assert (
        "-    const uint32_t tileLength = 512;\n+    const uint32_t tileLength = 4096;"
        in plan.patch
    )
    assert read_files(project.folder) == before
    assert "tileLength  512      4096" in cli("plan", project.folder).out


def test_a_value_that_fails_at_a_shape_that_is_served_but_not_timed_is_dropped(project):
    project.serve("[3, 512]", "{tileLength: [512, 2048, 4096]}")
    project.change(HOST, "set_tileLength(tileLength)", "set_tileLength(tileLength * factor)")
    factor = "const int factor = total < 20000 ? 6 : 1;\n    ScaleAddTilingData tiling;"
    project.change(HOST, "ScaleAddTilingData tiling;", factor)
    plan = tiler.plan(project.file, rows=512)
    assert plan.tiling == {"tileLength": 2048}
    assert [(d["rule"], d["values"]) for d in plan.dropped] == [("overflow", {"rows": 3})]


def test_a_value_for_which_the_host_refuses_a_served_shape_is_dropped(project):
    project.serve("[1, 512]", "{tileLength: [512, 2048, 4096]}")
    refusal = "if (tileLength > total) return ge::GRAPH_FAILED;\nScaleAddTilingData tiling;"
    project.change(HOST, "ScaleAddTilingData tiling;", refusal)
    plan = tiler.plan(project.file, rows=512)
    assert plan.tiling == {"tileLength": 2048}
    assert plan.dropped[0]["rule"] == "refused"


def test_a_small_gain_is_no_gain_and_a_pin_is_kept(project, cli, tmp_path):
    project.serve(free="{tileLength: [512, 544, 576]}")
    result = cli("tune --patch", tmp_path / "a.diff", project.file)
    assert "none, so keep the source as it is: the best would save" in result.out
    assert "add --set tileLength=576" in " ".join(result.out.split())
    assert (tmp_path / "a.diff").read_text() == ""
    pinned = tiler.plan(project.file, tiling={"tileLength": 256})
    assert pinned.tiling == {"tileLength": 256}
    assert pinned.gain < 0
    with pytest.raises(tiler.NoTilingError, match=r"With tileLength=32768: .*UB needs"):
        tiler.plan(project.file, tiling={"tileLength": 32768})


def test_a_source_that_overflows_is_mended(project):
    project.change(HOST, "tileLength = 512", "tileLength = 65536")
    plan = tiler.plan(project.file)
    assert plan.tiling == {"tileLength": 4096}
    assert "mends an error" in plan.reason


def test_a_host_constant_that_must_stay_constant_is_built_for_each_value(project):
    project.serve(free="{tileLength: [512, 2048, 4096]}")
    constant = "constexpr uint32_t tileLength = 512; static_assert(tileLength < 4096);"
    project.change(HOST, "const uint32_t tileLength = 512;", constant)
    plan = tiler.plan(project.file)
    assert plan.tiling == {"tileLength": 2048}
    assert "does not compile" in plan.dropped[0]["message"]


def test_with_no_free_the_platform_is_tried(project, cli, tmp_path):
    project.serve("[1]", free="{}")
    project.change(HOST, "SHARE_STEP = 256", "SHARE_STEP = 8")
    budget = "uint64_t ub;\nplatform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub);\n"
    project.change(
        HOST, "const uint32_t tileLength = 512", f"{budget}int tileLength = ub / 512 * 32"
    )
    plan = tiler.plan(project.file, tiling={"platform_ub": 98304})
    assert plan.tiling["platform_cores"] < 48  # so little work does not repay the launch of all
    assert plan.tiling_data["tileLength"] == (98304 - 256) // 512 * 32
    (tmp_path / "a.diff").write_text(plan.patch)
    apply(tmp_path / "a.diff", project.folder)
    patched = json.loads(cli("explain --json", project.file).out)
    assert (patched["block_dim"], patched["tiling_data"]) == (plan.block_dim, plan.tiling_data)


def test_values_for_one_shape_warn_if_they_slow_down_others(project):
    project.serve("[1, 4096]", free="{}")
    project.change(HOST, "SHARE_STEP = 256", "SHARE_STEP = 8")
    plan = tiler.plan(project.file, rows=1, tiling={"platform_ub": 196608})
    assert plan.tiling["platform_cores"] < 48
    assert plan.warnings[0]["rule"] == "slower"
    assert "slow down 1 of 2 served shapes timed; at rows=4096" in plan.warnings[0]["message"]
    assert "idle_cores" not in [each["kind"] for each in plan.advice]
    assert any("with no `free`" in note for note in plan.notes)


def test_shapes_that_want_different_values_get_variants(project, cli):
    project.serve("[1, 2048]", "{SHARE_STEP: [8, 1024, 1048576]}")
    project.change(HOST, "SHARE_STEP = 256", "SHARE_STEP = 8")
    assert "shapes want different values: rows=1" in " ".join(tiler.plan(project.file).notes)
    result = json.loads(cli("tune --json --variants 2", project.file).out)
    small, large = (result["variants"][each["variant"] - 1] for each in result["shapes"])
    assert small["SHARE_STEP"] > large["SHARE_STEP"]


def test_a_name_must_match_one_place(project, cli):
    project.serve(free="{tileLen: [512]}")
    assert "op.yaml:5: tileLen matches no" in (err := cli("plan", project.file).err)
    assert "Did you mean 'tileLength'?" in err
    project.change(HOST, "namespace optiling {", "namespace optiling { const int BUFFER_NUM = 1;")
    project.serve(free="{BUFFER_NUM: [1, 2]}")
    result = cli("plan", project.file)
    assert result.status == 2
    assert f"2 places: {HOST}:7 (1), {KERNEL}:6 (1)" in result.err
    for at, changed in (("all", 2), ("scale_add.cpp:6", 1)):
        project.serve(free=f"{{BUFFER_NUM: {{values: [1, 2], at: '{at}'}}}}")
        assert (
            tiler.plan(project.file, tiling={"BUFFER_NUM": 2}).patch.count("BUFFER_NUM = 2")
            == changed
        )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plan --set tileLength=1;exit(0)", "--set tileLength"),
        ("plan --rows 8", "--set rows=4096"),
        ("plan --reserve 8k", "--reserve is not for a project"),
        ("plan --chip 910b,950", "one chip at a time"),
        ("explain --set tileLength=512,1024", "give one value"),
        ("tune --variants 2 --patch a.diff", "Choose one"),
        ("plan --set platform_cores=7", "in steps of 2"),
    ],
)
def test_bad_options_are_named(cli, line, message):
    command, *options = line.split()
    result = cli(command, ROOT / "examples" / "scale_add", *options)
    assert result.status == 2
    assert message in result.err


def test_a_patch_may_not_replace_the_source(project, cli):
    before = read_files(project.folder)
    result = cli("tune --patch", project.folder / KERNEL, project.file)
    assert (result.status, read_files(project.folder)) == (2, before)


def test_measured_trials_get_a_patch_are_stored_and_resume(project, cli, tmp_path):
    project.serve(free="{tileLength: [512, 1024, 2048, 4096, 32768]}")
    log = tmp_path / "log"
    command = (
        f'echo $TILER_tileLength $TILER_ROWS $(grep -c "^+ " $TILER_PATCH) >> {log}; '
        "[ $TILER_tileLength = 1024 ] && echo 5 || echo 9"
    )
    files = ["--storage", tmp_path / "study", "--export", tmp_path / "t.csv", project.file]
    cli("tune --trials 2 --measure", command, *files)
    assert log.read_text().splitlines() == ["512 512 0", "4096 512 1"]
    result = json.loads(
        cli("tune --json --html", tmp_path / "a.html", "--measure", command, *files).out
    )
    assert len(log.read_text().splitlines()) == 4  # none twice, and not the one that overflows
    assert (result["tiling"], result["measured_us"]) == ({"tileLength": 1024}, 5)
    assert result["gain"] == pytest.approx(4 / 9)
    with (tmp_path / "t.csv").open() as stream:
        assert {row["tileLength"] for row in csv.DictReader(stream)} == {"", "1024", "2048", "4096"}
    assert "tileLength = 1024" in (tmp_path / "a.html").read_text()
    project.change(KERNEL, "BUFFER_NUM = 1", "BUFFER_NUM = 2")
    assert "is for source" in cli("tune --measure", command, *files).err
