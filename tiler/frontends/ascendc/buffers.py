"""Turns a source's allocations into a kernel's buffers, and the checks that go with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tiler.checks.capacity import memory_title
from tiler.checks.limits import only_if, within
from tiler.frontends.ascendc import toolkit
from tiler.frontends.ascendc.analysis import Version
from tiler.frontends.ascendc.arithmetic import FALSE, TRUE, is_false
from tiler.frontends.ascendc.branches import (
    Sides,
    choose_larger_sides,
    find_size_names,
    keep_decided,
    list_conditions,
)
from tiler.frontends.ascendc.entries import Run
from tiler.frontends.ascendc.events import Allocation, split_at_resets
from tiler.frontends.ascendc.supplied import Supplied
from tiler.ir.check import Breach, Check, Values
from tiler.ir.chip import BLOCK_BYTES, POSITIONS
from tiler.ir.dtypes import UINT8
from tiler.ir.expr import Expr, align_up, apply, as_expr, maximum, signature, total, where
from tiler.ir.kernel import Kernel
from tiler.ir.program import Buffer

MAY_OVERFLOW = "may overflow"
"""The subject of the check on a total that depends on code which was not followed."""


@dataclass(frozen=True)
class Lack:
    """A variable that a size needs, and that has no value."""

    place: str
    when: Expr
    holder: str
    """The variable of the source that it reaches the size through, if there is one."""


def fail_unless(holds: Expr, subject: str, breach: Breach, place: str) -> Check:
    return Check("unresolved", subject, holds, lambda _: breach, place)


class Buffers:
    def __init__(self, kernel: Kernel, supplied: Supplied) -> None:
        self.kernel, self.chip, self.supplied = kernel, kernel.chip, supplied
        self.lacking: dict[str, Lack] = {}
        self.undecided: set[str] = set()
        """The variables of the branches whose larger side was taken."""
        self.formulas: list[Expr] = []
        """All that the totals are computed from, before values are filled in."""
        self.made: list[Buffer] = []
        self._seen: set[object] = set()
        self._overstated: set[Allocation] = set()

    def add_version(self, version: Version) -> None:
        key, runs_here = version.build.key, self.supplied.test_key(version)
        peaks: dict[str, dict[str, list[Expr]]] = defaultdict(lambda: defaultdict(list))
        owners = " or ".join(dict.fromkeys(r.entry for r in version.runs if not r.shares_pipe))
        number = 0
        for run in version.runs:
            for phase in split_at_resets(run.events):
                self.formulas += (p for each in phase for p in (each.count, each.length, each.when))
                phase = [self._fill(each, runs_here) for each in phase]
                if phase[0].arena.is_pool:
                    self._add_pool([each for each in phase if self._is_on(version, each)])
                    continue
                number += 1
                name = str(number) if key is None else f"{number} of tiling key {key}"
                if len(version.cores) == 1 and self.chip.split:
                    name += f" on the {version.cores[0]} core"
                for memory, used in self._add_phase(version, run, phase, name):
                    if run.shares_pipe:
                        peaks[memory][run.entry].append(used)
                    elif not run.doubtful:  # any one of these may be the owner of that pipe
                        peaks[memory][owners].append(used)
        for memory, entries in peaks.items():
            if len(entries) > 1:
                used = total(maximum(*each) for each in entries.values())
                self._doubt_together(memory, used, list(entries), version.runs[0])

    def _fill(self, each: Allocation, runs_here: Expr) -> Allocation:
        fill = self.supplied.fill
        room = None if each.room is None else fill(each.room)
        count, length, when = fill(each.count), fill(each.length), runs_here & fill(each.when)
        return replace(each, count=count, length=length, when=when, room=room)

    def _find_memory(self, each: Allocation) -> str | None:
        return self.chip.memory_at(each.position) if each.position in POSITIONS else None

    def _is_on(self, version: Version, each: Allocation) -> bool:
        """A cube core has no UB."""
        return not is_false(each.when) and (
            version.cores != ("cube",) or self._find_memory(each) != "ub"
        )

    def _measure(self, each: Allocation) -> Expr:
        """The bytes of one slot. InitBuffer takes its length as a `uint32_t`."""
        length = where(each.length < 0, each.length % (1 << 32), each.length)
        slot = align_up(apply("shown", each.length, length), BLOCK_BYTES)
        return slot * self.chip.vectors_per_core if each.per_vector_core else slot

    def _measure_all(self, each: Allocation) -> Expr:
        return where(each.when, each.count * self._measure(each), 0)

    def _add_phase(
        self, version: Version, run: Run, phase: list[Allocation], name: str
    ) -> Iterator[tuple[str, Expr]]:
        """Gives each memory with the bytes that the phase takes of it."""
        by_memory: dict[str | None, list[Allocation]] = defaultdict(list)
        for each in (each for each in phase if self._is_on(version, each)):
            by_memory[self._find_memory(each)].append(each)
        for each in by_memory.pop(None, []):
            self._refuse_position(each)
        for memory, allocations in by_memory.items():
            assert memory
            settled = self._settle(allocations)
            used = total(map(self._measure_all, settled.values()))
            yield memory, used
            key = (run.doubtful, memory, *(each.place for each in settled), signature(used))
            if key in self._seen or not settled:
                continue
            self._seen.add(key)
            if run.doubtful:
                methods = list(dict.fromkeys(each.name for each in run.owners.values()))
                self._doubt_together(memory, used, methods, run)
            elif not self._claims_twice(memory, list(settled.values())):
                capacity = as_expr(self.chip.memories[memory].capacity)
                for original, each in self._guard(settled, capacity, memory_title(memory)).items():
                    self._add_buffer(original, each, memory, name)

    def _refuse_position(self, each: Allocation) -> None:
        if each.position in ("GM", "CO2"):
            return
        if each.position is None:
            message = f"the position of {each.name} is not known, so neither is its memory"
            fix = "check a file that declares it, or add -I"
        else:
            message = f"{each.name} is at {each.position}, which the profile of this chip lacks"
            fix = "check it for the chip that it is written for"
        exists = keep_decided(each.when, self.supplied.known)
        self.kernel.checks.append(fail_unless(~exists, each.name, Breach(message, fix), each.place))

    def _settle(self, allocations: Sequence[Allocation]) -> dict[Allocation, Allocation]:
        """Each that has the values it needs, as it is on the larger side of the open branches."""
        known, complete = self.supplied.known, []
        for each in allocations:
            sizes = [each.count, each.length, *([] if each.room is None else [each.room])]
            lacking = find_size_names(sizes) - known
            self.note_lack(lacking, each.when, each.place, sizes)
            if not lacking:
                complete.append(each)
        amounts = [self._measure_all(each) for each in complete]
        amounts += [0 - each.room for each in complete[-1:] if each.room is not None]
        sides = choose_larger_sides(amounts, known, self.supplied.types)
        self.undecided |= {name for amount in amounts for name in amount.names} - known
        if sides is not None:
            return {each: self._take_sides(each, sides) for each in complete}
        settled = {}
        for each in complete:  # too many branches to try: each buffer is taken at its largest
            alone = replace(each, when=keep_decided(each.when, known))
            amount = self._measure_all(alone)
            if sides := choose_larger_sides([amount], known, self.supplied.types):
                settled[each] = self._take_sides(alone, sides)
                self._overstated.add(each)
            else:
                self.note_lack(set(amount.names - known), each.when, each.place, [])
        return settled

    def _take_sides(self, each: Allocation, sides: Sides) -> Allocation:
        count, length, when = map(sides.apply, (each.count, each.length, each.when))
        room = None if each.room is None else sides.apply(each.room)
        is_known = room is not None and room.names <= self.supplied.known
        return replace(each, count=count, length=length, when=when, room=room if is_known else None)

    def _find_doubt(self, each: Allocation) -> tuple[str, str] | None:
        """Why its larger side may never be taken, and the place that is to blame."""
        if causes := self.supplied.find_unfollowed(self._measure_all(each).names):
            return f"{causes[0].label}, which was not followed: {causes[0].why}", causes[0].place
        if each in self._overstated:
            return "more open branches than can be tried", each.place
        return None

    def note_lack(self, names: set[str], when: Expr, place: str, sizes: Sequence[Expr]) -> None:
        needed = keep_decided(when, self.supplied.known)
        for name in sorted(names):
            earlier = self.lacking.get(name) or Lack(place, FALSE, _find_holder(name, sizes))
            self.lacking[name] = replace(earlier, when=earlier.when | needed)

    def _guard(
        self, settled: dict[Allocation, Allocation], room: Expr, title: str
    ) -> dict[Allocation, Allocation]:
        """The larger side of a branch that was not followed may never run. If only that
        overflows, the result is `unresolved`, and those buffers are left out of the total."""
        doubts = {each: self._find_doubt(each) for each in settled}
        if not any(doubts.values()):
            return settled
        cause, place = next(filter(None, doubts.values()))
        used = total(map(self._measure_all, settled.values()))

        def explain(values: Values) -> Breach:
            return Breach(
                f"{title} may need {used.at(values):,} B of its {room.at(values):,} B. That "
                f"depends on {cause}",
                "make the larger case fit, or give values that decide its conditions",
            )

        fits = used <= room
        self.kernel.checks.append(
            Check("unresolved", MAY_OVERFLOW, fits, explain, place, excess=used - room)
        )
        return {
            original: replace(each, when=each.when & fits) if doubts[original] else each
            for original, each in settled.items()
        }

    def _doubt_together(self, memory: str, used: Expr, names: list[str], run: Run) -> None:
        capacity = self.chip.memories[memory].capacity

        def explain(values: Values) -> Breach:
            return Breach(
                f"{memory_title(memory)} needs {used.at(values):,} B of its {capacity:,} B if "
                f"{' and '.join(names)} all run, which this file does not say",
                "check the file that calls them",
            )

        place = next((each.place for each in run.events if isinstance(each, Allocation)), "")
        self.kernel.checks.append(
            Check("unresolved", f"{memory} in all", used <= capacity, explain, place)
        )

    def _claims_twice(self, memory: str, phase: list[Allocation]) -> bool:
        """Some libraries claim a whole memory under two names, just to learn its address."""
        safe = self.chip.memories[memory].safe
        whole = [
            e for e in phase if not e.queue and e.length.op == "const" and e.length.value >= safe
        ]
        if memory == "ub" or len(whole) < 2 or len({signature(each.when) for each in whole}) > 1:
            return False
        message = f"not analysed: it claims all of {memory.upper()} twice, just for its address"
        breach = Breach(message, "describe its buffers in a kernel file")
        self.kernel.checks.append(fail_unless(~whole[0].when, "twice", breach, whole[1].place))
        return True

    def _add_buffer(self, original: Allocation, each: Allocation, memory: str, phase: str) -> None:
        cores = [as_expr(self.chip.vectors_per_core)] if each.per_vector_core else []
        buffer = Buffer(
            each.name,
            memory,
            UINT8,
            (*cores, each.length),
            self._measure(each),
            where(each.when, each.count, 0),
            align=BLOCK_BYTES,
            lives=frozenset({phase}),
            queue=each.position if each.queue else None,
            place=each.place,
        )
        self.made.append(buffer)
        self.kernel.buffers.append(buffer)
        self._check_limits(original, each)

    def _check_limits(self, original: Allocation, each: Allocation) -> None:
        """An empty buffer is only a warning under a branch that may be there to avoid one."""
        most = self.chip.limits.buffers
        checks = [
            within("limit", f"the length of {each.name}", each.length, 1, None, each.place),
            within("limit", f"the count of {each.name}", each.count, 1, most, each.place),
        ]
        open_tests = (c.names - self.supplied.known for c in list_conditions(original.when))
        symbols = self.supplied.symbols
        is_sure = all(
            any(symbols[n].kind == "launch" for n in names) for names in open_tests if names
        )
        for check in checks:
            check = replace(check, severity="error" if is_sure else "warning")
            self.kernel.checks.append(only_if(each.when, check))

    def _add_pool(self, phase: list[Allocation]) -> None:
        settled = self._settle(phase)
        if not settled:
            return
        pool, room = phase[0].arena, as_expr(0)
        for each in settled.values():
            room = room if each.room is None else where(each.when, each.room, room)
        guarded = self._guard(settled, room, f"the pool {pool.name}")
        members = list(guarded.values())
        used, last = total(map(self._measure_all, members)), members[-1].place

        def explain(values: Values) -> Breach:
            need, most = used.at(values), room.at(values)
            names = ", ".join(each.name for each in members if each.when.at(values))
            return Breach(
                f"the pool {pool.name} needs {need:,} B, {need - most:,} B more than its "
                f"{most:,} B, for {names}",
                "shrink those, or lengthen the pool",
            )

        self.kernel.checks.append(
            Check("overflow", pool.name, used <= room, explain, last, excess=used - room)
        )
        for original, each in guarded.items():
            self._check_limits(original, each)
        if pool.slots is not None:
            self._check_pool_slots(pool.name, self.supplied.fill(pool.slots), members)

    def _check_pool_slots(self, name: str, slots: Expr, members: list[Allocation]) -> None:
        place = members[-1].place
        if lacking := set(slots.names - self.supplied.known):
            self.note_lack(lacking, TRUE, place, [slots])
            return
        buffers = (each for each in members if not each.is_pool)
        count = total(where(each.when, each.count, 0) for each in buffers)

        def explain(values: Values) -> Breach:
            need, most = count.at(values), slots.at(values)
            fix = f"declare it as TBufPool<position, {need}>"
            if need > toolkit.MOST_POOL_SLOTS:
                fix = f"merge buffers: no pool holds more than {toolkit.MOST_POOL_SLOTS}"
            return Breach(f"the pool {name} has {need} buffers, but may hold {most}", fix)

        what = f"the size of the buffer table of {name}"
        self.kernel.checks += [
            Check("limit", f"buffers of {name}", count <= slots, explain, place),
            within("limit", what, slots, None, toolkit.MOST_POOL_SLOTS, place, "merge buffers"),
        ]


def _find_holder(variable: str, sizes: Sequence[Expr]) -> str:
    """The innermost named value that is computed from the variable."""
    holder, waiting = "", [size for size in sizes if variable in size.names]
    while waiting:
        node = waiting.pop()
        if node.op == "let" and node.value.isidentifier():
            holder = node.value
        waiting = [arg for arg in node.args if variable in arg.names][:1]
    return holder
