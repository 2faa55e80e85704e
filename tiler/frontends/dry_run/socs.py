"""A chip as the vendor's software names and describes it."""

from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

_SHORT_NAMES = {
    1001: "Ascend910",
    2002: "Ascend310P",
    2201: "Ascend910B",
    3002: "Ascend310B",
    3510: "Ascend950",
}
"""By `NpuArch`. The A3 shares the 910B's."""
_MEMORY_KEYS = {
    **{"ub": "ub_size", "l1": "l1_size", "l0a": "l0_a_size", "l0b": "l0_b_size"},
    **{"l0c": "l0_c_size", "bias": "bt_size", "fb": "fb0_size"},
}
_VECTOR_BYTES = 256
_ASSUMED_MEMORY_BYTES = 32 << 30


def name_soc(chip: Chip) -> str:
    """The name that an OpDef's `AddConfig` has for the chip, such as `ascend910b`."""
    return _name_family(chip).lower()


def _name_family(chip: Chip) -> str:
    if chip.gpu or chip.arch not in _SHORT_NAMES:
        raise InputError(f"an Ascend C project cannot run on {chip.name}. Choose an Ascend chip.")
    names = [name.lower() for name in (chip.name, *chip.bases, *chip.aliases)]
    if any("910_93" in name or f"ascend_{name}" == "ascend_a3" for name in names):
        return "Ascend910_93"
    return _SHORT_NAMES[chip.arch]


def list_platform_entries(chip: Chip, ub_bytes: int | None, cores: int | None) -> list[str]:
    """What a host can ask about the chip, as `label/key=value` in the vendor's own keys.

    `ub_bytes` and `cores` take the place of the UB's capacity and the count of AI Cores.
    """
    cores = chip.cores if cores is None else cores
    family = _name_family(chip)
    sizes = {
        key: chip.memories[name].capacity
        for name, key in _MEMORY_KEYS.items()
        if name in chip.memories
    }
    if ub_bytes is not None:
        sizes["ub_size"] = ub_bytes
    cycles_of_all = chip.cores * chip.clock_mhz * 1e6
    sections: dict[str, dict[str, object]] = {
        "version": {
            "SoC_version": f"Ascend{chip.name.upper()}" if chip.name[0].isdigit() else family,
            "Short_SoC_version": family,
            "NpuArch": chip.arch,
        },
        "SoCInfo": {
            "ai_core_cnt": cores,
            "cube_core_cnt": cores,
            "vector_core_cnt": cores * chip.vectors_per_core,
            "cube_vector_combine": "split" if chip.split else "fuse",
            "l2_size": int(chip.bandwidth.l2_bytes),
            "memory_size": _ASSUMED_MEMORY_BYTES,
            "system_workspace": chip.system_workspace,
        },
        "AICoreSpec": {**sizes, "cube_freq": round(chip.clock_mhz), "ubblock_size": 32},
        "VectorCoreSpec": {"vec_calc_size": _VECTOR_BYTES},
        "AICoreMemoryRates": {
            "ddr_rate": round(chip.bandwidth.memory_tbps * 1e12 / cycles_of_all),
            "l2_rate": round(chip.bandwidth.l2_tbps * 1e12 / cycles_of_all),
        },
        "AICoreintrinsicDtypeMap": _list_intrinsics(chip),
    }
    return [
        f"{label}/{key}={value}"
        for label, entries in sections.items()
        for key, value in entries.items()
    ]


def _list_intrinsics(chip: Chip) -> dict[str, object]:
    """Those by which hosts tell the chips apart."""
    found: dict[str, object] = {"Intrinsic_mmad": "f16f16f16,f32f16f16,s32s8s8"}
    if chip.has_path("l0c", "gm"):
        found["Intrinsic_fix_pipe_l0c2out"] = "f32,s32,f16"
    if chip.has_path("l0c", "ub"):
        found["Intrinsic_data_move_l0c2ub"] = "f32,s32,f16"
    if chip.has_path("l1", "bias"):
        found["Intrinsic_data_move_l12bt"] = "f32,s32,f16" + (",bf16" * (chip.arch == 3510))
    if chip.has_path("gm", "l1") and chip.split:
        found["Intrinsic_data_move_out2l1_nd2nz"] = "u8,s8,f16,u16,s16,f32,s32,u32"
    return found
