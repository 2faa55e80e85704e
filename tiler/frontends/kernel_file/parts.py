"""Reads the parts of a kernel file into the description, with the checks that they call for."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from tiler.checks import declared
from tiler.checks.limits import multiple, only_if, within
from tiler.frontends.kernel_file.fields import read_fields
from tiler.frontends.kernel_file.formula import MAX_BITS, Scope
from tiler.frontends.kernel_file.keys import ITEM_KEYS, ITEM_NEEDS
from tiler.inputs.entries import flag, items, keyed, pairs
from tiler.inputs.yaml_file import YamlMap
from tiler.ir.check import Breach, Check, Values
from tiler.ir.chip import BLOCK_BYTES, MEMORIES, POSITIONS
from tiler.ir.dtypes import DType
from tiler.ir.errors import InputError, unknown
from tiler.ir.expr import Expr, align_up, as_expr, product, where
from tiler.ir.given import Given, name_key
from tiler.ir.kernel import Kernel
from tiler.ir.program import Buffer, Tensor
from tiler.ir.sizes import parse_size

MAX_BUFFERS = 256

Keys = dict[str, Given]
Reader = Callable[[Keys, str], Iterable[Check]]


class Parts:
    def __init__(self, kernel: Kernel, scope: Scope) -> None:
        self.kernel, self.scope, self.chip = kernel, scope, kernel.chip
        self.buffers: dict[str, Buffer] = {}
        self.tensors: dict[str, Tensor] = {}
        self.in_source: dict[str, tuple[Buffer, DType | None]] = {}
        """The buffers of the file's `source`, each with the dtype that it is used as there."""
        scope.queries["capacity"] = lambda name, place: as_expr(
            self.chip.memories[self.memory(name, place)].capacity
        )

    def read_storage(self, keys: Keys) -> None:
        kernel = self.kernel
        self.read_reserve(keys.get("reserve"))
        self.read_items(keys, "buffers", "a buffer", self.read_buffer)
        self.scope.queries["used"] = lambda name, place: kernel.used(self.memory(name, place))
        self.read_items(keys, "tensors", "a tensor", self.read_tensor)

    def read_rest(self, keys: Keys) -> None:
        kernel = self.kernel
        self.read_items(keys, "copies", "a copy", self.read_copy)
        self.read_items(keys, "accesses", "an access", self.read_access)
        self.read_items(keys, "instructions", "an instruction", self.read_instruction)
        self.read_items(keys, "splits", "a split", self.read_split)
        self.read_items(keys, "require", "a requirement", self.read_requirement)
        if "block_dim" in keys:
            self.read_block_dim(keys["block_dim"])
        kernel.fields += read_fields(keys.get("fields"), kernel, self.scope)
        kernel.goals += map(self.number, items(keys.get("maximize")))

    def read_items(self, keys: Keys, part: str, title: str, read: Reader) -> None:
        """Read each item of a part, and add its checks. They apply where its `when` holds."""
        for item in items(keys.get(part), title):
            short = part == "require" and not isinstance(item.value, YamlMap)
            entry = {"that": item} if short else keyed(item, ITEM_KEYS[part], ITEM_NEEDS[part])
            when = self.scope.condition(*entry["when"][1:]) if "when" in entry else as_expr(True)
            self.scope.reached = when
            checks = [only_if(when, check) for check in read(entry, item.place)]
            self.kernel.checks += checks
            self.scope.reached = as_expr(True)

    def number(self, given: Given) -> Expr:
        return self.scope.number(given.value, given.place)

    def optional(self, entry: Keys, key: str, default: int) -> Expr:
        return self.number(entry[key]) if key in entry else as_expr(default)

    def shape(self, given: Given) -> list[Expr]:
        sides = [self.scope.term(side.value, side.place) for side in items(given)]
        if not 1 <= len(sides) <= 16:
            raise InputError(f"{given.place}: {given.name} must list from 1 to 16 sizes.")
        if sum(side.largest.bit_length() for side in sides) > MAX_BITS:
            raise InputError(f"{given.place}: its product could pass the limit of {MAX_BITS} bits.")
        return [side.number for side in sides]

    def memory(self, name: object, place: str) -> str:
        if name_key(name) not in MEMORIES:
            hint = " Write it as `position`." if str(name).upper() in POSITIONS else ""
            raise InputError(f"{unknown('memory', name, MEMORIES, place)}{hint}")
        if name_key(name) not in self.chip.memories:
            raise InputError(f"{place}: {self.chip.name} has no memory {name}.")
        return name_key(name)

    def read_reserve(self, given: Given | None) -> None:
        if given and not isinstance(given.value, YamlMap):
            entries = [given._replace(name="ub")]
        else:
            entries = pairs(given)
        for entry in entries:
            if self.memory(entry.name, entry.place) in self.kernel.reserves:
                raise InputError(f"{entry.place}: the reserve of {entry.name} is repeated.")
            size, what = self.number(entry), f"the reserve of {entry.name}"
            self.kernel.reserves[self.memory(entry.name, entry.place)] = size
            self.kernel.checks.append(within("limit", what, size, 0, None, entry.place))

    def read_buffer(self, entry: Keys, place: str) -> Iterable[Check]:
        name = _new_name(entry["name"], self.buffers)
        if len(self.buffers) == MAX_BUFFERS:
            raise InputError(f"{place}: a file may list at most {MAX_BUFFERS} buffers.")
        memory, queue = self.read_location(entry, place)
        dtype, shape = self.scope.dtype(*entry["dtype"][1:]), self.shape(entry["shape"])
        sides = list(shape)
        if flag(entry, "pad_rows"):
            sides[-1] = align_up(sides[-1], BLOCK_BYTES // dtype.size)
        align = _alignment(entry, BLOCK_BYTES)
        if align % BLOCK_BYTES:
            raise InputError(f"{entry['align'].place}: align must be a multiple of {BLOCK_BYTES}.")
        buffer = Buffer(
            name,
            memory,
            dtype,
            tuple(sides),
            bytes=align_up(product(sides) * dtype.size, align),
            count=where(self.scope.reached, self.optional(entry, "count", 1), 0),
            align=align,
            lives=frozenset(
                name.strip()
                for lifetime in items(entry.get("phase"))
                for name in str(lifetime.value).split(",")
            ),
            offset=self.number(entry["offset"]) if "offset" in entry else None,
            queue=queue,
            place=place,
        )
        if name in self.in_source:
            return [self.describe_again(buffer)]
        self.buffers[name] = buffer
        self.kernel.buffers.append(buffer)
        granules = [name_key(axis.value) for axis in items(entry.get("granules"))]
        if len(granules) > len(shape) or not set(granules) <= set("mnk"):
            raise InputError(
                f"{entry['granules'].place}: granules names the last axes of the shape as m, n "
                "or k, as in: granules: [k, n]"
            )
        start = max(align, self.chip.memories[memory].align)
        return declared.check_buffer(buffer, start, shape, granules)

    def describe_again(self, stated: Buffer) -> Check:
        """The file lists a buffer of its source: count it once, and warn if the sizes differ."""
        name, (actual, _) = stated.name, self.in_source[stated.name]
        if stated.memory != actual.memory:
            raise InputError(
                f"{stated.place}: the source has {name} in {actual.memory}, at {actual.place}. "
                "Give it the same memory here, or another name."
            )
        self.buffers[name] = _seen_as(actual, stated.dtype)
        note = f"{name} is also in the source, and is counted once, at its size there"
        self.kernel.notes.append((as_expr(True), note.replace("{", "{{").replace("}", "}}")))

        def explain(values: Values) -> Breach:
            here, there = (
                f"{each.count.at(values)} × {each.bytes.at(values):,} B"
                for each in (stated, actual)
            )
            return Breach(
                f"{name} is {here} here, but {there} at {actual.place}",
                "make them agree, or remove it here: this file may name the source's buffers",
            )

        same_size = stated.bytes.eq(actual.bytes) | actual.count.eq(0)
        same = stated.count.eq(actual.count) & same_size
        return Check("require", f"size of {name}", same, explain, stated.place, "warning")

    def read_location(self, entry: Keys, place: str) -> tuple[str, str | None]:
        """A buffer's memory, and its queue's position if it has one."""
        memory = self.memory(*entry["memory"][1:]) if "memory" in entry else None
        if "position" not in entry:
            if memory is None:
                raise InputError(f"{place}: a buffer needs `memory`, such as ub, or `position`.")
            return memory, None
        given = entry["position"]
        position = str(given.value).rpartition(":")[2].upper()
        there = self.chip.memory_at(position) if position in POSITIONS else None
        if there is None:
            usable = (each for each in POSITIONS if self.chip.memory_at(each))
            raise unknown(f"position on {self.chip.name}", given.value, usable, given.place)
        if memory not in (None, there):
            raise InputError(f"{given.place}: {position} is in {there}, not in {memory}.")
        return there, position

    def read_tensor(self, entry: Keys, place: str) -> Iterable[Check]:
        name = _new_name(entry["name"], {**self.buffers, **self.tensors})
        dtype, shape = self.scope.dtype(*entry["dtype"][1:]), self.shape(entry["shape"])
        self.tensors[name] = Tensor(
            name, "input", dtype, product(shape) * dtype.size, shape=tuple(shape)
        )
        return (within("limit", f"a size of {name}", side, 0, None, place) for side in shape)

    def named_buffer(self, given: Given) -> Buffer:
        name = str(given.value)
        if name not in self.buffers and name in self.in_source:
            actual, dtype = self.in_source[name]
            if dtype is None:
                raise InputError(
                    f"{given.place}: the source does not show the dtype of {name}. List it under "
                    "`buffers` too, with its dtype; it is counted once."
                )
            self.buffers[name] = _seen_as(actual, dtype)
        if name not in self.buffers:
            raise unknown("buffer", name, self.buffer_names, given.place)
        return self.buffers[name]

    @property
    def buffer_names(self) -> list[str]:
        return list({**self.buffers, **self.in_source})

    def read_copy(self, entry: Keys, place: str) -> Iterable[Check]:
        buffer, tensor = self.named_buffer(entry["buffer"]), None
        if "tensor" in entry:
            tensor = self.tensors.get(str(entry["tensor"].value))
            if tensor is None:
                raise unknown("tensor", entry["tensor"].value, self.tensors, entry["tensor"].place)
            if tensor.dtype.size != buffer.dtype.size:
                raise InputError(
                    f"{place}: {tensor.name} is {tensor.dtype} and {buffer.name} is "
                    f"{buffer.dtype}, but a copy does not convert."
                )
        elif "tensor_offset" in entry:
            raise InputError(f"{place}: tensor_offset needs the `tensor` that it is in.")
        pitch, tensor_pitch = (
            self.number(entry[key]) if key in entry else None for key in ("pitch", "tensor_pitch")
        )
        copy = declared.Transfer(
            buffer,
            self.number(entry["elements"]),
            self.optional(entry, "rows", 1),
            flag(entry, "padded"),
            self.optional(entry, "offset", 0),
            pitch,
            tensor,
            self.optional(entry, "tensor_offset", 0),
            tensor_pitch,
            place,
        )
        return declared.transfer(self.kernel, copy)

    def read_access(self, entry: Keys, place: str) -> Iterable[Check]:
        buffer, start = self.named_buffer(entry["buffer"]), self.optional(entry, "offset", 0)
        end = start + self.number(entry["elements"])
        yield from declared.access(self.kernel, buffer, start, end, place)
        what = f"the byte offset into {buffer.name}"
        if "align" in entry:
            yield multiple(what, start * buffer.dtype.size, _alignment(entry, 1), place)

    def read_instruction(self, entry: Keys, place: str) -> Iterable[Check]:
        limits = self.chip.limits
        if "repeats" not in entry and "mmad" not in entry:
            raise InputError(f"{place}: an instruction needs `repeats` or `mmad`.")
        if "repeats" in entry:
            what, fix = "a vector instruction's repeat count", "loop over pieces of fewer repeats"
            yield within(
                "limit", what, self.number(entry["repeats"]), 0, limits.repeats, place, fix
            )
        if "mmad" in entry:
            sides = self.shape(entry["mmad"])
            if len(sides) != 3:
                raise InputError(f"{entry['mmad'].place}: mmad takes three sizes: [m, n, k].")
            for name, side in zip("mnk", sides, strict=True):
                yield within("limit", f"an Mmad's {name}", side, 0, limits.mmad_side, place)

    def read_split(self, entry: Keys, place: str) -> Iterable[Check]:
        work, cores, share = (self.number(entry[key]) for key in ("total", "cores", "share"))
        return declared.check_split(work, cores, share, place)

    def read_requirement(self, entry: Keys, place: str) -> Iterable[Check]:
        text = " ".join(str(entry["that"].value).split())
        message = str(entry["message"].value) if "message" in entry else ""
        yield declared.check_condition(
            self.scope.condition(*entry["that"][1:]), text, message, place
        )

    def read_block_dim(self, given: Given) -> None:
        """A list is the axes of a grid, and the limit is on their product."""
        axes = self.shape(given)
        self.kernel.block_dim, self.kernel.block_dim_place = product(axes), given.place
        for number, axis in enumerate(axes if len(axes) > 1 else (), 1):
            what = f"grid axis {number}"
            self.kernel.checks.append(within("block-dim", what, axis, 1, None, given.place))


def _seen_as(buffer: Buffer, dtype: DType) -> Buffer:
    """A buffer of the source, whose size is in bytes, as elements of that dtype."""
    return replace(buffer, dtype=dtype, shape=(buffer.shape[-1] // dtype.size,))


def _new_name(given: Given, taken: Iterable[str]) -> str:
    if str(given.value) in taken:
        raise InputError(f"{given.place}: the name {given.value} is already taken. Rename one.")
    return str(given.value)


def _alignment(entry: Keys, default: int) -> int:
    if "align" not in entry:
        return default
    align = parse_size(entry["align"].value, entry["align"].label("align"))
    if align < 1:
        raise InputError(f"{entry['align'].place}: align is in bytes, and must be at least 1.")
    return align
