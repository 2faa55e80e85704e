// Lowers a core's tasks into blocks of ops, and runs them, as pieces.py does.
#pragma once

#include <array>

#include "blocks.h"
#include "wiring.h"

namespace tiler {

inline void AddWork(List<double>& work, const List<double>& more, int64_t times)
{
    for (size_t at = 0; at < work.size(); ++at) {
        work[at] += static_cast<double>(times) * more[at];
    }
}

class Pieces {
public:
    explicit Pieces(Wiring& wiring)
        : wiring(wiring),
          pipes(wiring.pipes),
          variables(wiring.variables),
          core{std::vector<int64_t>(pipes), std::vector<Flags>(wiring.waiters.size()),
               wiring.waiters}
    {
    }

    // Writes the core's end, the pieces lowered so far, and the core's work.
    void RunCore(const double* values, Reader share, double* results)
    {
        std::copy_n(values, variables.size(), variables.begin());
        std::fill(core.clocks.begin(), core.clocks.end(), 0);
        wiring.slots.Run(variables);
        for (size_t queue = 0; queue < core.flags.size(); ++queue) {
            core.flags[queue].Clear();
            for (int64_t slot = wiring.slots.Whole(queue); slot > 0; --slot) {
                core.flags[queue].Push(0);
            }
        }
        List<double> work(2 * pipes);
        for (int parts = share.Index(); parts > 0; --parts) {
            const int64_t total = share.Integer(), length = share.Integer();
            List<Block*> cycle;
            for (int64_t item = 0; item < length; ++item) {
                cycle.push_back(LowerItem(share));
            }
            Block* whole = Join(cycle, false);
            whole->Run(total / length, core);
            AddWork(work, whole->work, total / length);
            for (int64_t item = 0; item < total % length; ++item) {
                cycle[item]->Run(1, core);
                AddWork(work, cycle[item]->work, 1);
            }
        }
        results[0] = static_cast<double>(*std::max_element(core.clocks.begin(), core.clocks.end()));
        results[1] = static_cast<double>(lowered);
        std::copy(work.begin(), work.end(), results + 2);
    }

private:
    // One routine's pieces, by the values of its variables, and room to build the next.
    struct Lowered {
        std::pmr::unordered_map<List<double>, Block*, HashNumbers> pieces;
        List<double> key;
        List<Item> items;
        explicit Lowered(Arena& arena) : pieces(&arena) {}
    };

    Block* LowerItem(Reader& share)
    {
        List<Block*> tasks(share.Index());
        for (Block*& task : tasks) {
            for (const int variable : share.Indices()) {
                variables[variable] = share.Number();
            }
            task = Lower(wiring.body);
        }
        return Join(tasks, true);
    }

    Block& MakeBlock() { return *new (arena.allocate(sizeof(Block))) Block(arena, pipes); }

    Block* Lower(Routine& routine)
    {
        Lowered& known = pieces.try_emplace(&routine, arena).first->second;
        List<double>& key = known.key;
        key.clear();
        for (const int name : routine.names) {
            key.push_back(variables[name]);
        }
        if (const auto found = known.pieces.find(key); found != known.pieces.end()) {
            return found->second;
        }
        Block& piece = MakeBlock();
        List<Item>& items = known.items;
        items.clear();
        routine.cycles.Run(variables);
        for (size_t at = 0; at < routine.nodes.size(); ++at) {
            Node& node = routine.nodes[at];
            if (node.early) {
                AddRounds(node, items, piece.work);
            } else {
                const int64_t cycles = routine.cycles.Whole(at);
                items.push_back({&node.op, nullptr, cycles});
                piece.work[node.op.pipe] += static_cast<double>(cycles);
                piece.work[pipes + node.op.pipe] += node.op.isStep;
            }
        }
        ++lowered;
        piece.items = items;
        return known.pieces[key] = &piece;
    }

    // A loop as runs of equal rounds. Round t has early tile t and late tile t - lag.
    void AddRounds(Node& nest, List<Item>& items, List<double>& work)
    {
        nest.bounds.Run(variables);
        const int64_t count = nest.bounds.Whole(COUNT), lag = nest.bounds.Whole(LAG);
        const int64_t whole = nest.bounds.Whole(WHOLE), last = nest.bounds.Whole(LAST);
        const int64_t wholes = whole == last ? count : count - 1;
        const auto lower = [&](Routine& routine, int64_t size) {
            variables[nest.size] = static_cast<double>(size);
            return Lower(routine);
        };
        const auto add = [&](Block* round, int64_t times) {
            round->AppendTo(items, times);
            AddWork(work, round->work, times);
        };
        if (!nest.late) {
            add(lower(*nest.early, whole), wholes);
            if (whole != last) {
                add(lower(*nest.early, last), 1);
            }
            return;
        }
        std::array<int64_t, 6> marks{0, wholes, count, lag, wholes + lag, count + lag};
        std::sort(marks.begin(), marks.end());
        List<Block*> stages;
        for (size_t at = 0; at + 1 < marks.size(); ++at) {
            const int64_t start = marks[at], rounds = marks[at + 1] - start;
            stages.clear();
            for (const auto& [routine, tile] :
                 {std::pair{nest.early.get(), start}, std::pair{nest.late.get(), start - lag}}) {
                if (rounds > 0 && 0 <= tile && tile < count) {
                    stages.push_back(lower(*routine, tile < wholes ? whole : last));
                }
            }
            if (!stages.empty()) {
                add(Join(stages, true), rounds);
            }
        }
    }

    Block* Join(const List<Block*>& parts, bool inlines)
    {
        if (parts.size() == 1) {
            return parts[0];
        }
        Block*& whole = joined[parts];
        if (whole == nullptr) {
            whole = &MakeBlock();
            joining.clear();
            for (Block* part : parts) {
                if (inlines) {
                    part->AppendTo(joining, 1);
                } else {
                    joining.push_back({nullptr, part, 1});
                }
                AddWork(whole->work, part->work, 1);
            }
            whole->items = joining;
        }
        return whole;
    }

    Wiring& wiring;
    int pipes;
    std::vector<double> variables;
    Core core;
    Arena arena;
    std::unordered_map<const Routine*, Lowered> pieces;
    std::pmr::unordered_map<List<Block*>, Block*, HashNumbers> joined{&arena};
    List<Item> joining;
    int64_t lowered = 0;
};

}  // namespace tiler
