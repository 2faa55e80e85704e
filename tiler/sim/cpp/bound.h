// The lower bound of bound.py, which explains it, and with the very same results.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "tasks.h"
#include "wiring.h"

namespace tiler {

inline const Lanes ZERO = 0;

// Cycles from each origin: a pipe's number or, as `~queue`, the taking of a free slot.
class Row {
public:
    struct Path {
        int origin;
        Lanes cycles;
        explicit Path(int origin) : origin(origin) {}
    };
    std::vector<Path> paths;

    Row() = default;
    Row(Row&&) = default;
    Row(const Row& other) { Merge(other, ZERO); }
    Row& operator=(Row other)
    {
        paths.swap(other.paths);
        return *this;
    }
    ~Row()
    {
        if (paths.capacity() > 0) {
            paths.clear();
            spares.push_back(std::move(paths));
        }
    }

    Lanes* Find(int origin)
    {
        for (Path& path : paths) {
            if (path.origin == origin) {
                return &path.cycles;
            }
        }
        return nullptr;
    }

    Lanes& At(int origin)
    {
        Lanes* cycles = Find(origin);
        return cycles ? *cycles : throw std::range_error("no such path");
    }

    // Adds a path in two pieces. Of two from one origin, the longer is kept.
    void Add(int origin, const Lanes& first, const Lanes& second = ZERO)
    {
        if (Lanes* known = Find(origin)) {
            const auto raise = [](double old, double a, double b) { return std::max(old, a + b); };
            MapInto(*known, raise, *known, first, second);
            return;
        }
        if (paths.capacity() == 0 && !spares.empty()) {
            paths = std::move(spares.back());
            spares.pop_back();
        }
        MapInto(paths.emplace_back(origin).cycles, std::plus<>(), first, second);
    }

    void Merge(const Row& other, const Lanes& delay)
    {
        for (const auto& [origin, cycles] : other.paths) {
            Add(origin, cycles, delay);
        }
    }

    void Delay(const Lanes& cycles)
    {
        for (Path& path : paths) {
            MapInto(path.cycles, std::plus<>(), path.cycles, cycles);
        }
    }

    template <typename Test>
    void DropOrigins(Test test)
    {
        const auto isDropped = [&](const Path& path) { return test(path.origin); };
        paths.erase(std::remove_if(paths.begin(), paths.end(), isDropped), paths.end());
    }

private:
    // Rows come and go by the thousand, so their memory is kept.
    static inline std::vector<std::vector<Path>> spares;
};

// A row for each pipe, and then for each pipe in a loop's late stage. An unused pipe's is empty.
using Reach = std::vector<Row>;

// One pass through a loop body.
class Walk {
public:
    // Writes the bound for each tiling.
    static void FindLongestPaths(Wiring& wiring, Tasks& tasks, double* longest)
    {
        std::vector<double> clocks(wiring.pipes), after(wiring.pipes);
        size_t tiling = tasks.length;
        while (tasks.Advance()) {
            wiring.slots.Run(tasks.variables);
            Walk walk(wiring, tasks.variables);
            walk.Follow(wiring.body, 0);
            walk.DropSlots();
            const Reach beforeLast = walk.Repeat(tasks.counts - 1);
            for (size_t lane = 0; lane < tasks.filled; ++lane) {
                if (std::exchange(tiling, tasks.tilings[lane]) != tasks.tilings[lane]) {
                    std::fill(clocks.begin(), clocks.end(), 0);
                }
                AdvanceClocks(clocks, beforeLast, lane, after);
                AdvanceClocks(after, walk.reach, lane, clocks);
                longest[tiling] = *std::max_element(clocks.begin(), clocks.end());
                RequireExact(IsExact(longest[tiling]));
            }
        }
    }

private:
    static constexpr double NEVER = -1e30;

    struct Held {
        int queue, pipe;
        std::optional<Lanes> cycles;
    };

    Walk(Wiring& wiring, std::vector<Lanes>& variables)
        : wiring(wiring), variables(variables), late(wiring.pipes), reach(2 * late)
    {
    }

    static void AdvanceClocks(const std::vector<double>& clocks, const Reach& reach, size_t lane,
                              std::vector<double>& after)
    {
        for (size_t pipe = 0; pipe < clocks.size(); ++pipe) {
            after[pipe] = 0;
            for (const auto& [origin, cycles] : reach[pipe].paths) {
                after[pipe] = std::max(after[pipe], clocks[origin] + cycles.at[lane]);
            }
        }
    }

    // A row, traced further back through the code before it. That of `stage` is used.
    static Row TraceBack(const Row& row, const Reach& before, int stage)
    {
        Row traced;
        for (const auto& [pipe, cycles] : row.paths) {
            traced.Merge(before[pipe + stage], cycles);
        }
        return traced;
    }

    static Lanes MarkAbsent(const Lanes& times)
    {
        return Map([](double each) { return each > 0 ? 0 : NEVER; }, times);
    }

    // The cycles of `times` iterations, where each `slots` of them take `lap`.
    static Lanes Circle(const Lanes& times, const Lanes& slots, const Lanes& lap, const Lanes& own)
    {
        const Lanes laps = Map([](double a, double b) { return std::floor(a / b); }, times, slots);
        return laps * lap + (times - laps * slots) * own;
    }

    Row& StartRow(int pipe)
    {
        if (reach[pipe].paths.empty()) {
            reach[pipe].Add(pipe, ZERO);
        }
        return reach[pipe];
    }

    void Follow(Routine& routine, int stage)
    {
        routine.cycles.Run(variables);
        for (size_t at = 0; at < routine.nodes.size(); ++at) {
            Node& node = routine.nodes[at];
            if (!node.early) {
                Run(node.op, routine.cycles.Output(at), node.op.pipe + stage);
                continue;
            }
            Reach loop = FollowLoop(node);
            for (int pipe = 0; pipe < late; ++pipe) {
                if (!loop[pipe].paths.empty()) {
                    StartRow(pipe + stage);
                }
            }
            for (Row& row : loop) {
                row = TraceBack(row, reach, stage);
            }
            for (int pipe = 0; pipe < late; ++pipe) {
                if (!loop[pipe].paths.empty()) {
                    reach[pipe + stage] = std::move(loop[pipe]);
                }
            }
        }
    }

    void Run(const Op& op, const Lanes& cycles, int pipe)
    {
        Row& row = StartRow(pipe);
        for (const int queue : op.waits) {
            if (wiring.isFree[queue]) {
                row.Add(~queue, ZERO);
                held.push_back({queue, pipe, std::nullopt});
                continue;
            }
            const auto isAwaited = [&](const auto& flag) { return flag.first == queue; };
            const auto flag = std::find_if(flags.begin(), flags.end(), isAwaited);
            if (flag == flags.end()) {
                throw std::range_error("a wait for a flag that nothing has set");
            }
            row.Merge(flag->second, ZERO);
            flags.erase(flag);
        }
        if (op.isStep) {
            row.Delay(cycles);
        }
        for (size_t at = 0; at < op.posts.size(); ++at) {
            const int queue = op.posts[at];
            if (!wiring.isFree[queue]) {
                flags.emplace_back(queue, Row()).second.Merge(row, op.delays[at]);
            } else if (const Lanes* hold = row.Find(~queue)) {
                Release(queue, *hold + op.delays[at]);
            }
        }
    }

    void Release(int queue, const Lanes& hold)
    {
        for (Held& tile : held) {
            if (tile.queue == queue && !tile.cycles) {
                tile.cycles = hold;
            }
        }
        const auto isSlot = [=](int origin) { return origin == ~queue; };
        for (Row& row : reach) {
            row.DropOrigins(isSlot);
        }
        for (auto& flag : flags) {
            flag.second.DropOrigins(isSlot);
        }
    }

    void DropSlots()
    {
        for (Row& row : reach) {
            row.DropOrigins([](int origin) { return origin < 0; });
        }
    }

    Walk FollowBody(Node& nest, const Lanes& size)
    {
        variables[nest.size] = size;
        Walk body(wiring, variables);
        body.Follow(*nest.early, 0);
        if (nest.late) {
            for (int pipe = 0; pipe < late; ++pipe) {
                if (!body.reach[pipe].paths.empty()) {
                    body.reach[pipe + late] = body.reach[pipe];
                    body.reach[pipe + late].Add(pipe + late, ZERO);
                }
            }
            body.Follow(*nest.late, late);
        }
        body.DropSlots();
        return body;
    }

    Reach FollowLoop(Node& nest)
    {
        Tape& bounds = nest.bounds;
        bounds.Run(variables);
        Walk last = FollowBody(nest, bounds.Output(LAST));
        if (IsAnyOver(bounds.Output(COUNT), 1)) {
            std::optional<Walk> other;
            if (!(bounds.Output(WHOLE) == bounds.Output(LAST))) {
                other.emplace(FollowBody(nest, bounds.Output(WHOLE)));
            }
            Walk& whole = other ? *other : last;
            const Lanes times = bounds.Output(COUNT) - 1;
            Reach before = whole.Repeat(times);
            if (nest.late) {
                whole.JoinStages(before, last, times, bounds.Output(LAG));
            }
            for (Row& row : last.reach) {
                row = TraceBack(row, before, 0);
            }
        }
        return nest.late ? last.MergeStages() : std::move(last.reach);
    }

    // The reach of `times` iterations, which may be none.
    Reach Repeat(const Lanes& times)
    {
        const Lanes absent = MarkAbsent(times);
        Reach repeated(reach.size());
        for (int pipe = 0; pipe < 2 * late; ++pipe) {
            if (!reach[pipe].paths.empty()) {
                const Lanes &once = reach[pipe].At(pipe), own = times * once;
                repeated[pipe].Merge(reach[pipe], own - once + absent);
                repeated[pipe].At(pipe) = own;
            }
        }
        for (const auto& [queue, pipe, hold] : held) {
            if (hold) {
                const Lanes slots = Max(wiring.slots.Output(queue), 1);
                repeated[pipe].Add(pipe, Circle(times, slots, *hold, reach[pipe].At(pipe)));
            }
        }
        return repeated;
    }

    // Adds the paths that come of one pipe serving both stages, in order.
    void JoinStages(Reach& before, Walk& last, const Lanes& times, const Lanes& lag)
    {
        for (int pipe = 0; pipe < late; ++pipe) {
            if (reach[pipe].paths.empty()) {
                continue;
            }
            Row &early = reach[pipe], &later = reach[pipe + late];
            const Lanes& own = early.At(pipe);
            const Lanes between = times * later.At(pipe + late) + (times - 1) * own +
                                  last.reach[pipe].At(pipe) + MarkAbsent(times);
            before[pipe + late].Merge(early, between);
            before[pipe].Add(pipe, Circle(times, lag + 1, later.At(pipe), own));
        }
    }

    Reach MergeStages() const
    {
        Reach merged(reach.size());
        for (int pipe = 0; pipe < late; ++pipe) {
            const Row& row = reach[reach[pipe + late].paths.empty() ? pipe : pipe + late];
            for (const auto& [origin, cycles] : row.paths) {
                merged[pipe].Add(origin % late, cycles);
            }
        }
        return merged;
    }

    Wiring& wiring;
    std::vector<Lanes>& variables;
    int late;  // added to a pipe's number in a loop's late stage
    Reach reach;
    std::vector<std::pair<int, Row>> flags;  // with the queue of each
    std::vector<Held> held;
};

}  // namespace tiler
