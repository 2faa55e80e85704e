import json
import re

import pytest
import typer
from rich.cells import cell_len
from typer.testing import CliRunner

from tiler.cli.chips import chips
from tiler.inputs.chip_profile import MAX_EXTENDS, bundled_chips, bundled_parts, load_chip
from tiler.inputs.chip_settings import DEFAULT_SOURCE, constants
from tiler.ir.chip import INSTRUCTIONS
from tiler.ir.errors import InputError

# name: arch, cube units, vector units, UB capacity and safe limit, L0C, L2 MiB, fp16 TFLOPS
FACTS = {
    "910b1": (2201, 24, 48, 196608, 188160, 131072, 192, 363.7),
    "910b2": (2201, 24, 48, 196608, 188160, 131072, 192, 353.9),
    "910b3": (2201, 20, 40, 196608, 188160, 131072, 192, 294.9),
    "910b4": (2201, 20, 40, 196608, 188160, 131072, 96, 270.3),
    "a3": (2201, 24, 48, 196608, 188160, 131072, 192, 363.7),
    "310p3": (2002, 8, 8, 262144, 253952, 262144, 16, 75.4),
    "310b": (3002, 1, 1, 253952, 253952, 131072, 4, 4.1),
    "910a": (1001, 32, 32, 262144, 253952, 262144, 32, 262.1),
    "950pr_9579": (3510, 28, 56, 253952, 253952, 262144, 128, 378.5),
    "950pr_9589": (3510, 32, 64, 253952, 253952, 262144, 128, 432.5),
    "950dt_9582": (3510, 32, 64, 253952, 253952, 262144, 128, 432.5),
}
every_chip = pytest.mark.parametrize(
    "chip", bundled_chips() + bundled_parts(), ids=lambda chip: chip.name
)


@pytest.fixture
def profile(tmp_path):
    def write(text, name="mine.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def run(*arguments):
    app = typer.Typer()
    app.command()(chips)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("name", FACTS)
def test_vendor_facts(name):
    chip = load_chip(name)
    ub = chip.memories["ub"]
    assert FACTS[name] == (
        *(chip.arch, chip.cores, chip.vector_cores, ub.capacity, ub.safe),
        chip.memories["l0c"].capacity,
        chip.bandwidth.l2_bytes >> 20,
        round(chip.peak_flops("fp16") / 1e12, 1),
    )


def test_routes_between_cube_and_vector():
    assert not {"l0c_to_ub", "ub_to_l1"} & set(load_chip("910b").paths)
    assert load_chip("950").path("l0c", "ub").pipe == "fixpipe"
    for chip in map(load_chip, ("310p", "910a")):
        assert chip.path("l0c", "ub").pipe == "vector"
        assert not chip.has_path("l0c", "gm")
        assert "bias" not in chip.memories
        assert not chip.padded_copy


@every_chip
def test_dtypes(chip):
    modern = chip.arch in (2201, 3510, 80, 90)
    assert ("bf16" in chip.cube.cycles) == ("bf16" in chip.vector.dtypes) == modern
    assert tuple(chip.vector.cycles) == INSTRUCTIONS


@every_chip
def test_every_constant_is_cited_assumed_or_fitted(chip):
    assert set(chip.sources) == set(dict(constants(chip)))
    for key, source in chip.sources.items():
        assert re.search(r"^(assumed|fitted): \S|\S/\S+ @ [0-9a-f]{8}|https://\S", source), key
        if source == DEFAULT_SOURCE and "gm" in key and not chip.gpu:
            assert re.search("row_|alias|ragged|access|drains", key)


@every_chip
def test_every_name_finds_the_same_object(chip):
    assert chip.file is None
    assert all(load_chip(name) is chip for name in (chip, chip.name, *chip.aliases))


@pytest.mark.parametrize(
    ("written", "name"),
    [
        *(("910B", "910b2"), ("Ascend910B3", "910b3"), ("Ascend 910B4", "910b4")),
        *(("Ascend910_9392", "a3"), ("910_93", "a3"), ("A3", "a3")),
        *((950, "950pr_9589"), ("Ascend950PR_9589", "950pr_9589"), ("950dt-9582", "950dt_9582")),
        *(("310P", "310p3"), ("310B4", "310b")),
    ],
)
def test_spellings(written, name):
    assert load_chip(written).name == name


def test_unknown_chip():
    with pytest.raises(
        InputError, match=r"^p\.yaml:3: unknown chip '310p4'\. Did you mean '310p3'"
    ):
        load_chip("310p4", "p.yaml:3")
    with pytest.raises(InputError, match=r"gone\.yaml: cannot read"):
        load_chip("gone.yaml")


def test_a_file_does_not_shadow_a_bundled_name(profile, tmp_path, monkeypatch):
    profile("extends: 310p\n", "910b")
    profile("extends: 310p\n", "board")
    monkeypatch.chdir(tmp_path)
    assert [load_chip(name).arch for name in ("910b", "./910b", "board")] == [2201, 2002, 2002]


def test_override(profile):
    path = profile(
        "extends: 910B3\n"
        "references: {LAB: bench log 7}\n"
        "cores: 16\n"
        "clock_mhz: {value: 1.6e3, source: LAB under load}\n"
        "bandwidth.l2_bytes: 96M\n"
        "cube: {cycles: {float32: 4}}\n"
    )
    chip, base = load_chip(path), load_chip("910b3")
    assert (chip.name, chip.file, chip.aliases) == ("mine", str(path), ())
    assert (chip.cores, chip.clock_mhz, chip.bandwidth.l2_bytes) == (16, 1600, 96 << 20)
    assert chip.cube.cycles == {**base.cube.cycles, "fp32": 4}
    assert chip.sources["cores"] == str(path)
    assert chip.sources["clock_mhz"] == "bench log 7; under load"
    assert (chip.paths, chip.sources["arch"]) == (base.paths, base.sources["arch"])
    assert base.cores == 20


def test_extends_is_relative_to_the_file(profile):
    profile("extends: 950\ncores: 8\n", "base.yaml")
    chip = load_chip(profile("extends: ../base.yaml\nclock_mhz: 900\n", "lab/slow.yaml"))
    assert (chip.arch, chip.cores, chip.clock_mhz) == (3510, 8, 900)


def test_a_resized_memory_keeps_its_reserve(profile):
    ub = load_chip(profile("extends: 910b\nmemories: {ub: {capacity: 128k}}\n")).memories["ub"]
    assert (ub.capacity, ub.safe) == (131072, 131072 - 8448)


def test_null_removes(profile):
    text = "extends: 950\npaths: {l0c_to_ub: null}\nmemories: {bias: ~}\ncube.cycles.bf16: null\n"
    chip = load_chip(profile(text))
    assert set(load_chip("950").paths) - set(chip.paths) == {"l0c_to_ub", "l1_to_bias"}
    assert "bias" not in chip.memories
    assert "bf16" not in chip.cube.cycles
    assert set(chip.sources) == set(dict(constants(chip)))


@every_chip
def test_a_whole_profile_needs_no_parent(chip, profile):
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in constants(chip))
    assert list(constants(load_chip(profile(text)))) == list(constants(chip))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("format: 2", "in format 2, but this tiler reads only format 1"),
        ("format: one", "format must be the number 1"),
        ("core: 4", "unknown key 'core'. Did you mean 'cores'?"),
        ("memories: {ub: {capcity: 1}}", "Did you mean 'capacity'?"),
        ("memories: {ubb: null}", "Did you mean 'ub'?"),
        ("memories: {ub: 1024}", "memories.ub must be a mapping with keys such as 'capacity'"),
        ("memories.ub.safe: 200000", "safe must be at most the capacity of 196608"),
        ("memories.ub.capacity: 192", "leaves nothing below the 8,448 B"),
        ("memories.ub.align: 48", "a power of two"),
        ("paths.gm_to_ub.pipe: mte9", "unknown pipe"),
        ("paths.l0c_to_ub.rate: 64", "paths.l0c_to_ub.pipe is missing"),
        ("paths.gm_to_ub.rate: 0", "must be between"),
        ("paths.gm_to_ub.head: -1", "must be between 0 and"),
        ("bandwidth.l2_usable: 80", "must be between 0.001 and 1,"),
        ("bandwidth:", "must be a mapping"),
        ("clock_mhz: .nan", "must be between"),
        ("clock_mhz: fast", "must be a number, not 'fast'"),
        ("cores: 0", "cores must be between 1 and"),
        ("cores: 2.5", "must be a whole number"),
        ("cores: true", "must be a whole number"),
        ("cores: [1]", "not a list"),
        ("cores:", "not empty"),
        ("cores.many: 2", "cores is a constant"),
        ("cores: {source: me}", "not empty"),
        ("cores: {value: 2, source: a, b}", "Quote a source that has a comma"),
        ("cores: {value: 2, source: [a]}", "must be text"),
        ("split: yes", "true or false"),
        ("atomic_dtypes: fp16", "must be a list of dtypes"),
        ("vector.dtypes: [fp61]", "unknown dtype"),
        ("cube: {head: 1, cycles: {half: 1, fp16: 2}}", "cube.cycles.fp16 is also set"),
        ("name: [a]", "one line of text"),
        ("aliases: a", "a list of names"),
        ("references: [a]", "must map tags"),
    ],
)
def test_errors_name_the_line(profile, line, message):
    path = profile(f"extends: 910b\n{line}\n")
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}:2: .*{re.escape(message)}"):
        load_chip(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a chip profile is a mapping"),
        ("- 910b", "a chip profile is a mapping"),
        ("cores: 4", "arch is missing"),
        ("extends:", "extends needs"),
        ("extends: 911b", "mine.yaml:1: unknown chip"),
        ("extends: gone.yaml", "mine.yaml:1: cannot extend"),
        ("extends: ./mine.yaml", "mine.yaml:1: profiles extend each other"),
        ("extends: 310p\npaths.l1_to_bias: {pipe: mte1, rate: 32}", ":2: paths.l1_to_bias needs"),
    ],
)
def test_unusable_profiles(profile, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_chip(profile(text))


def test_extends_has_a_limit(profile):
    for level in range(MAX_EXTENDS + 2):
        path = profile(f"extends: {level - 1}.yaml" if level else "extends: 910b", f"{level}.yaml")
    with pytest.raises(InputError, match="levels of extends"):
        load_chip(path)


def test_list():
    lines = run().splitlines()
    assert set(FACTS) <= {line.split()[0] for line in lines if line}
    assert max(map(cell_len, lines)) <= 80
    assert set(FACTS) <= {chip["name"] for chip in json.loads(run("--json"))}


@every_chip
def test_details(chip):
    text = run(chip.name)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert len(re.findall(r"^  \w", text, re.MULTILINE)) == len(chip.sources)
    assert ("docs.nvidia.com" if chip.gpu else "hicann/runtime @") in text
    shown = json.loads(run(chip.name, "--json"))
    assert shown["sources"] == chip.sources
    for name, memory in chip.memories.items():
        assert shown["memories"][name]["capacity"] == memory.capacity


def test_a_users_text_is_shown_as_written(profile):
    path = profile('extends: 910b\ntitle: "[/b] lab"\ncores: {value: 2, source: "[red]x\\e[2J"}\n')
    text = run(path)
    assert "[/b] lab" in text
    assert "[red]x" in text
    assert "\x1b" not in text
