import csv
import re
from pathlib import Path

import pytest

from tiler.inputs.chip_profile import load_chip
from tiler.inputs.chip_settings import constants
from tiler.ir.errors import InputError

VENDOR = Path(__file__).parents[2] / "shared" / "ascend" / "platform_config"
needs_vendor_files = pytest.mark.skipif(
    not VENDOR.is_dir(), reason="the vendor's .ini files are not in ../shared"
)

TEMPLATE = """\
# A cut-down platform file
[version]
SoC_version={soc}
AIC_version={core}
NpuArch={arch}

[SoCInfo]
ai_core_cnt={cores}
vector_core_cnt={vectors}
memory_size=
l2_size={l2}

[AICoreSpec]
cube_freq={mhz}
ub_size={ub}

[AICoreMemoryRates]
ddr_rate={ddr}
l1_to_l0_a_rate=512
l0_c_to_ub_rate=256

[VectorCoreSpec]
ub_size=262144
"""
DEFAULTS = {
    **{"soc": "Ascend910B3", "core": "AIC-C-220", "arch": 2201, "cores": 20, "vectors": 40},
    **{"l2": "", "mhz": 1800, "ub": 196608, "ddr": 32},
}


@pytest.fixture
def ini(tmp_path):
    def write(extra="", **changes):
        path = tmp_path / "soc.ini"
        path.write_text(TEMPLATE.format(**DEFAULTS | changes) + extra)
        return path

    return write


def test_the_same_soc_gives_the_bundled_constants(ini):
    path = ini()
    chip, bundled = load_chip(path), load_chip("910b3")
    assert list(constants(chip)) == list(constants(bundled))
    assert (chip.name, chip.file) == ("Ascend910B3", str(path))
    assert chip.sources["cores"] == f"{path}; ai_core_cnt"
    for key in ("bandwidth.l2_bytes", "paths.l1_to_l0a.rate", "memories.ub.safe"):
        assert chip.sources[key] == bundled.sources[key]


def test_the_file_wins_and_the_reserve_is_kept(ini):
    chip = load_chip(ini(cores=10, vectors=10, ub=131072, mhz=1000, l2=1 << 20))
    assert (chip.cores, chip.vector_cores, chip.clock_mhz) == (10, 10, 1000)
    assert (chip.memories["ub"].safe, chip.bandwidth.l2_bytes) == (131072 - 8448, 1 << 20)


def test_the_910b4_keeps_its_bandwidth_and_says_that_the_clocks_differ(ini):
    chip = load_chip(ini(soc="Ascend910B4", mhz=1500))
    assert chip.bandwidth == load_chip("910b4").bandwidth
    assert chip.clock_mhz == 1500
    assert "the bundled 910b4 has 1650" in chip.sources["clock_mhz"]


@pytest.mark.parametrize("arch", [1001, ""], ids=["NpuArch", "AIC_version"])
def test_ascend910b_is_first_generation(ini, arch):
    path = ini(soc="Ascend910B", core="AIC-C-100", arch=arch, cores=30, vectors=0, ub=262144)
    chip = load_chip(path)
    assert (chip.arch, chip.split, chip.cores, chip.vector_cores) == (1001, False, 30, 30)


def test_stand_alone_vector_cores_do_not_count(ini):
    assert load_chip(ini(soc="Ascend310P3", arch=2002, cores=8, vectors=7)).vector_cores == 8


@pytest.mark.parametrize(
    ("soc", "arch", "cores", "base"),
    [
        ("Ascend910B4-2", 2201, 20, "910b4"),
        ("Ascend910_9352", 2201, 20, "a3"),
        ("Ascend950DT_9570", 3510, 28, "950dt_9582"),
        ("Ascend950PR_9598", 3510, 36, "950pr_9589"),
        ("Renamed", 3510, 28, "950pr_9579"),
    ],
)
def test_another_soc_borrows_from_the_nearest(ini, soc, arch, cores, base):
    chip = load_chip(ini(soc=soc, arch=arch, cores=cores, vectors=2 * cores, ddr=80))
    assert chip.title == f"{soc} (based on {base})"
    assert chip.sources["bandwidth.memory_tbps"] == f"assumed: as on the {base}"


def test_only_a_950_takes_its_memory_rate_from_the_file(ini):
    assert load_chip(ini(soc="Ascend950PR_957e", arch=3510, ddr=10)).bandwidth.memory_tbps == 0.528
    assert load_chip(ini(soc="Ascend910B4-2", ddr=1)).bandwidth == load_chip("910b4").bandwidth


def test_a_bundled_part_lends_its_own_bandwidth(ini):
    chip = load_chip(ini(soc="Ascend910B4-1"))
    assert chip.title == "Ascend910B4-1 (based on 910b4-1)"
    assert chip.bandwidth.memory_tbps == load_chip("910b4-1").bandwidth.memory_tbps


def test_a_profile_extends_an_ini(ini):
    path = ini(cores=10, vectors=20).with_name("mine.yaml")
    path.write_text("extends: soc.ini\nclock_mhz: 1700\n")
    chip = load_chip(path)
    assert (chip.name, chip.cores, chip.clock_mhz) == ("mine", 10, 1700)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arch": 9999}, ":5: no bundled chip has NpuArch 9999"),
        ({"arch": "", "core": "AIC-X"}, ":4: no bundled chip has AIC_version 'AIC-X'"),
        ({"arch": "", "core": ""}, ": [version] has neither"),
        ({"cores": 0}, ":8: cores must be between 1 and"),
        ({"cores": -4}, ":8: ai_core_cnt must be a whole number"),
        ({"vectors": 30}, ":9: vector_core_cnt is 30"),
        ({"vectors": 0}, ":9: vectors_per_core must be between"),
        ({"ub": 192}, ":15: a capacity of 192 B leaves nothing"),
        ({"extra": "stray\n"}, ":24: expected key=value"),
        ({"extra": "[SoCInfo]\ncube_core_cnt=24\n"}, ":25: cube_core_cnt is 24"),
        ({"extra": "[SoCInfo]\nai_core_cnt=24\n"}, ":25: ai_core_cnt has another value on line 8"),
    ],
)
def test_errors_name_the_line(ini, changes, message):
    path = ini(**changes)
    with pytest.raises(InputError, match=re.escape(f"{path}{message}")):
        load_chip(path)


def test_some_other_ini(tmp_path):
    path = tmp_path / "tox.ini"
    path.write_text("[tox]\nenvlist=py310\n")
    with pytest.raises(InputError, match=r"no \[version\] section"):
        load_chip(path)


@needs_vendor_files
def test_vendor_files_agree_with_the_bundled_profiles():
    paths = [path for path in VENDOR.glob("*.ini") if path.stem != "Ascend950PR_9599"]
    assert paths
    for path in paths:
        differences = set(constants(load_chip(path))) - set(constants(load_chip(path.stem)))
        slower = path.stem in ("Ascend910B4", "Ascend310P3")
        assert set(dict(differences)) == ({"clock_mhz"} if slower else set()), path.name


@needs_vendor_files
def test_every_soc_of_the_vendor(ini):
    for row in csv.DictReader((VENDOR / "all_socs.csv").read_text().splitlines()):
        path = ini(
            **{"soc": row["soc"], "arch": row["NpuArch"], "cores": row["ai_core_cnt"]},
            **{"vectors": row["vector_core_cnt"], "l2": row["l2_size"], "mhz": row["cube_freq"]},
            **{"ub": row["ub_size"], "ddr": row["ddr_rate"]},
        )
        chip = load_chip(path)
        assert (chip.arch, chip.cores) == (int(row["NpuArch"]), int(row["ai_core_cnt"]))
        assert chip.vectors_per_core == (2 if row["cube_vector_combine"] == "split" else 1)
