"""A CANN `platform_config` file, read as a layer over the nearest bundled profile.

The file gives core counts, the clock and capacities. It has no instruction costs, and its path
rates are not imported: on architecture 2201 they are the first-generation 910's, unchanged.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from tiler.inputs.chip_names import count_shared_start, spelling
from tiler.inputs.chip_settings import Setting, Settings, checked_number
from tiler.inputs.files import read_text
from tiler.ir.chip import Chip
from tiler.ir.errors import InputError

# Toolkits from before `NpuArch` tell the architecture only by `AIC_version`.
_ARCH_OF_CORE = {
    "AIC-C-100": 1001,
    "AIC-M-200": 2002,
    "AIC-C-220": 2201,
    "AIC-M-300": 3002,
    "AIC-C-310": 3510,
}
# [VectorCoreSpec] has a `ub_size` too, which on the 310B includes the reserved 8 KiB.
_IMPORTED = {
    "cores": ("SoCInfo", "ai_core_cnt"),
    "bandwidth.l2_bytes": ("SoCInfo", "l2_size"),
    "clock_mhz": ("AICoreSpec", "cube_freq"),
    "memories.ub.capacity": ("AICoreSpec", "ub_size"),
    "memories.l1.capacity": ("AICoreSpec", "l1_size"),
    "memories.l0a.capacity": ("AICoreSpec", "l0_a_size"),
    "memories.l0b.capacity": ("AICoreSpec", "l0_b_size"),
    "memories.l0c.capacity": ("AICoreSpec", "l0_c_size"),
}
_ARCH_WITH_STALE_RATES = 2201
# Here `ddr_rate` follows each part's memory, as the share of one core in 32 on every part.
_DDR_RATE_CORES = {3510: 32}


class _Entry(NamedTuple):
    text: str
    line: int


class PlatformFile:
    """One SoC's `.ini`. Parsed here because configparser keeps no line numbers."""

    def __init__(self, file: str) -> None:
        self.file = file
        self._sections = _parse(read_text(file), file)
        for section in ("version", "SoCInfo", "AICoreSpec"):
            if section.lower() not in self._sections:
                raise InputError(
                    f"{file}: there is no [{section}] section. Is this a whole file from "
                    "the data/platform_config folder of a CANN toolkit?"
                )
        soc = self._entry("version", "SoC_version")
        self.soc = soc.text if soc else os.path.splitext(os.path.basename(file))[0]
        self.arch = self._architecture()

    def nearest(self, chips: Sequence[Chip]) -> Chip:
        """The chip of this architecture with the closest name, then the closest size.

        The name comes first because it tells the memory system, which the file does not. It never
        tells the architecture: `Ascend910B.ini` is a first-generation 910.
        """
        cores = self._number("SoCInfo", "ai_core_cnt")
        l2 = self._number("SoCInfo", "l2_size")

        def distance(chip: Chip) -> tuple[int, int, int]:
            return (
                -max(count_shared_start(spelling(self.soc), name) for name in _names(chip)),
                abs(chip.cores - cores.value) if cores else 0,
                abs(chip.bandwidth.l2_bytes - l2.value) if l2 else 0,
            )

        return min((chip for chip in chips if chip.arch == self.arch.value), key=distance)

    def settings(self, base: Chip) -> Settings:
        """What the file changes in `base`. A value that is empty or absent changes nothing."""
        imported = dict(_IMPORTED)
        if "bias" in base.memories:
            imported["memories.bias.capacity"] = ("AICoreSpec", "bt_size")
        settings = {"arch": self.arch}
        for key, (section, name) in imported.items():
            if found := self._number(section, name):
                checked_number(key, found.value, found.place, whole=True)
                settings[key] = found
        cores = settings["cores"].value if "cores" in settings else base.cores
        clock = settings["clock_mhz"].value if "clock_mhz" in settings else base.clock_mhz
        # On a unified chip `vector_core_cnt` counts stand-alone cores, which kernels do not get.
        if base.split:
            settings |= self._vectors_per_core(cores)
        if spelling(self.soc) not in _names(base):
            settings |= self._bandwidth(base, cores * clock)
        elif clock != base.clock_mhz:
            nominal = settings["clock_mhz"]
            note = f", nominal; the bundled {base.name} has {base.clock_mhz:g}"
            settings["clock_mhz"] = nominal._replace(source=nominal.source + note)
        return settings

    def _architecture(self) -> Setting:
        known = _ARCH_OF_CORE.values()
        if arch := self._number("version", "NpuArch"):
            if arch.value not in known:
                raise _unsupported(arch.place, f"NpuArch {arch.value}", sorted(known))
            return arch
        core = self._entry("version", "AIC_version")
        if core is None:
            raise InputError(f"{self.file}: [version] has neither NpuArch nor AIC_version.")
        place = f"{self.file}:{core.line}"
        if core.text.upper() not in _ARCH_OF_CORE:
            raise _unsupported(place, f"AIC_version {core.text!r}", list(_ARCH_OF_CORE))
        return Setting(_ARCH_OF_CORE[core.text.upper()], f"{self.file}; AIC_version", place)

    def _vectors_per_core(self, cores: int) -> Settings:
        cubes = self._number("SoCInfo", "cube_core_cnt")
        if cubes and cubes.value != cores:
            raise InputError(
                f"{cubes.place}: cube_core_cnt is {cubes.value} but ai_core_cnt is {cores}. "
                "Each AI Core has one cube core, so make them equal."
            )
        vectors = self._number("SoCInfo", "vector_core_cnt")
        if vectors is None:
            return {}
        if vectors.value % cores:
            raise InputError(
                f"{vectors.place}: vector_core_cnt is {vectors.value}, which is not a multiple "
                f"of the {cores} AI Cores."
            )
        each = checked_number("vectors_per_core", vectors.value // cores, vectors.place, whole=True)
        return {"vectors_per_core": Setting(each, f"{vectors.source} / cores", vectors.place)}

    def _bandwidth(self, base: Chip, core_mhz: float) -> Settings:
        """Estimates for a SoC that has no profile of its own."""
        borrowed = f"assumed: as on the {base.name}"
        memory = Setting(base.bandwidth.memory_tbps, borrowed, self.file)
        l2 = Setting(base.bandwidth.l2_tbps, borrowed, self.file)
        if base.arch != _ARCH_WITH_STALE_RATES:
            scaled = l2.value * core_mhz / (base.cores * base.clock_mhz)
            l2 = Setting(_rounded(scaled), f"{borrowed}, scaled by cores and clock", self.file)
        if base.arch in _DDR_RATE_CORES and (rate := self._number("AICoreMemoryRates", "ddr_rate")):
            cores = _DDR_RATE_CORES[base.arch]
            tbps = _rounded(rate.value * cores * base.clock_mhz / 1e6)
            if 0 < tbps < memory.value:
                memory = Setting(tbps, f"{rate.source} over {cores} cores", rate.place)
        return {"bandwidth.memory_tbps": memory, "bandwidth.l2_tbps": l2}

    def _entry(self, section: str, key: str) -> _Entry | None:
        first, *others = self._sections.get(section.lower(), {}).get(key.lower(), [_Entry("", 0)])
        for other in others:
            if other.text != first.text:
                raise InputError(
                    f"{self.file}:{other.line}: {key} has another value on line {first.line}."
                )
        return first if first.text else None

    def _number(self, section: str, key: str) -> Setting | None:
        entry = self._entry(section, key)
        if entry is None:
            return None
        place = f"{self.file}:{entry.line}"
        if not re.fullmatch(r"[0-9]{1,18}", entry.text):
            raise InputError(f"{place}: {key} must be a whole number, not {entry.text[:40]!r}.")
        return Setting(int(entry.text), f"{self.file}; {key}", place)


def _parse(text: str, file: str) -> dict[str, dict[str, list[_Entry]]]:
    """Every value of every key of every section, with names in lower case."""
    sections: dict[str, dict[str, list[_Entry]]] = {}
    section = None
    for number, written in enumerate(text.splitlines(), 1):
        line = re.split("[#;]", written, maxsplit=1)[0].strip()
        key, equals, value = line.partition("=")
        if line.startswith("[") and line.endswith("]"):
            section = sections.setdefault(line[1:-1].strip().lower(), {})
        elif equals and section is not None:
            section.setdefault(key.strip().lower(), []).append(_Entry(value.strip(), number))
        elif line:
            wanted = "a [section]" if section is None else "key=value or a [section]"
            raise InputError(f"{file}:{number}: expected {wanted}, not {line[:40]!r}.")
    return sections


def _names(chip: Chip) -> list[str]:
    return [spelling(name) for name in (chip.name, *chip.aliases)]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _unsupported(place: str, found: str, known: Sequence[object]) -> InputError:
    return InputError(
        f"{place}: no bundled chip has {found}; tiler knows {', '.join(map(str, known))}. "
        "Write a profile that extends the nearest chip instead."
    )
