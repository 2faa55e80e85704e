// Sums over a routine's loops, as in sums.py. They are exact, so their order does not matter.
#pragma once

#include "tasks.h"
#include "wiring.h"

namespace tiler {

class Sums {
public:
    enum Of { TRAFFIC, BUSY };

    // Adds each tiling's bytes for each tensor, or its cycles for each pipe, to a row of `table`.
    static void Tabulate(Of what, Wiring& wiring, Tasks& tasks, double* table)
    {
        while (tasks.Advance()) {
            Sums sums(what, tasks.variables, what == TRAFFIC ? wiring.tensors : wiring.pipes);
            sums.AddRoutine(wiring.body, tasks.counts);
            for (size_t row = 0; row < sums.totals.size(); ++row) {
                for (size_t lane = 0; lane < tasks.filled; ++lane) {
                    double& total = table[row * tasks.length + tasks.tilings[lane]];
                    total += sums.totals[row].at[lane];
                    RequireExact(IsExact(total * FINEST));
                }
            }
        }
    }

private:
    static constexpr double FINEST = 16;  // counts and bytes may be fractions, but no finer

    Sums(Of what, std::vector<Lanes>& variables, int rows)
        : what(what), variables(variables), totals(rows, 0.0)
    {
    }

    void AddRoutine(Routine& routine, const Lanes& times)
    {
        (what == TRAFFIC ? routine.traffic : routine.cycles).Run(variables);
        for (size_t at = 0; what == TRAFFIC && at < routine.moves.size(); ++at) {
            Add(routine.moves[at], times, routine.traffic.Output(at));
        }
        for (size_t at = 0; at < routine.nodes.size(); ++at) {
            Node& node = routine.nodes[at];
            if (Matters(node.early) || Matters(node.late)) {
                AddLoop(node, times);
            } else if (what == BUSY && node.op.isStep) {
                Add(node.op.pipe, times, routine.cycles.Output(at));
            }
        }
    }

    void AddLoop(Node& nest, const Lanes& times)
    {
        nest.bounds.Run(variables);
        const Lanes &count = nest.bounds.Output(COUNT), &last = nest.bounds.Output(LAST);
        if (nest.bounds.Output(WHOLE) == last) {
            AddBody(nest, last, times * count);
        } else {
            AddBody(nest, nest.bounds.Output(WHOLE), times * (count - 1));
            AddBody(nest, last, times);
        }
    }

    void AddBody(Node& nest, const Lanes& size, const Lanes& times)
    {
        variables[nest.size] = size;
        for (const auto* part : {&nest.early, &nest.late}) {
            if (Matters(*part)) {
                AddRoutine(**part, times);
            }
        }
    }

    void Add(int row, const Lanes& times, const Lanes& each)
    {
        const auto add = [](double total, double a, double b) { return total + a * b; };
        MapInto(totals[row], add, totals[row], times, each);
    }

    bool Matters(const std::unique_ptr<Routine>& part) const
    {
        return part && (what == BUSY || part->movesAny);
    }

    Of what;
    std::vector<Lanes>& variables;
    std::vector<Lanes> totals;
};

}  // namespace tiler
