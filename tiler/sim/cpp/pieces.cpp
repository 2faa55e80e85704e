// The simulator's inner loop, compiled: what pieces.py does, for compiled.py to call.
#include <array>
#include <deque>
#include <memory>

#include "blocks.h"
#include "tape.h"

namespace tiler {
namespace {

constexpr int FORMAT = 1;  // as in compiled.py

struct Routine;

// An op, or else a loop.
struct Node {
    Op op;
    int size = 0;  // the variable for the current tile
    Tape bounds;
    std::unique_ptr<Routine> early, late;
};

struct Routine {
    std::vector<int> names;
    Tape cycles;
    std::vector<Node> nodes;
    std::unordered_map<std::vector<double>, Block*, HashNumbers> pieces;

    explicit Routine(Reader& reader)
        : names(reader.Indices()), cycles(reader), nodes(reader.Index())
    {
        for (Node& node : nodes) {
            if (const int parts = reader.Index(); parts == 0) {
                node.op = {reader.Index(), reader.Index() != 0, reader.Indices(), reader.Indices(),
                           reader.Indices()};
            } else {
                node.size = reader.Index();
                node.bounds = Tape(reader);
                node.early = std::make_unique<Routine>(reader);
                node.late = parts == 2 ? std::make_unique<Routine>(reader) : nullptr;
            }
        }
    }
};

void AddWork(std::vector<double>& work, const std::vector<double>& more, int64_t times)
{
    for (size_t at = 0; at < work.size(); ++at) {
        work[at] += static_cast<double>(times) * more[at];
    }
}

class Pieces {
public:
    explicit Pieces(Reader& reader)
        : pipes(reader.Index()),
          variables(reader.Index()),
          waiters(reader.Indices()),
          slots(reader),
          body(reader)
    {
    }

    // Writes the core's end, the pieces lowered so far, and the core's work.
    void RunCore(const double* values, Reader share, double* results)
    {
        std::copy_n(values, variables.size(), variables.begin());
        Core core{std::vector<int64_t>(pipes), std::vector<Flags>(waiters.size()), waiters};
        const std::vector<int64_t> counts = slots.Evaluate(variables);
        for (size_t queue = 0; queue < counts.size(); ++queue) {
            for (int64_t slot = 0; slot < counts[queue]; ++slot) {
                core.flags[queue].Push(0);
            }
        }
        std::vector<double> work(2 * pipes);
        for (int parts = share.Index(); parts > 0; --parts) {
            const int64_t total = share.Integer(), length = share.Integer();
            std::vector<Block*> cycle;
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
    Block* LowerItem(Reader& share)
    {
        std::vector<Block*> tasks(share.Index());
        for (Block*& task : tasks) {
            for (const int variable : share.Indices()) {
                variables[variable] = share.Number();
            }
            task = Lower(body);
        }
        return Join(tasks, true);
    }

    Block& MakeBlock()
    {
        blocks.emplace_back().work.resize(2 * pipes);
        return blocks.back();
    }

    Block* Lower(Routine& routine)
    {
        std::vector<double> key;
        key.reserve(routine.names.size());
        for (const int name : routine.names) {
            key.push_back(variables[name]);
        }
        if (const auto found = routine.pieces.find(key); found != routine.pieces.end()) {
            return found->second;
        }
        Block& piece = MakeBlock();
        const std::vector<int64_t> cycles = routine.cycles.Evaluate(variables);
        for (size_t at = 0; at < cycles.size(); ++at) {
            Node& node = routine.nodes[at];
            if (node.early) {
                AddRounds(node, piece);
            } else {
                piece.items.push_back({&node.op, nullptr, cycles[at]});
                piece.work[node.op.pipe] += static_cast<double>(cycles[at]);
                piece.work[pipes + node.op.pipe] += node.op.isStep;
            }
        }
        ++lowered;
        return routine.pieces[std::move(key)] = &piece;
    }

    // A loop as runs of equal rounds. Round t has early tile t and late tile t - lag.
    void AddRounds(Node& nest, Block& piece)
    {
        const std::vector<int64_t> bounds = nest.bounds.Evaluate(variables);
        const int64_t count = bounds[0], whole = bounds[1], last = bounds[2], lag = bounds[3];
        const int64_t wholes = whole == last ? count : count - 1;
        const auto lower = [&](Routine& routine, int64_t size) {
            variables[nest.size] = static_cast<double>(size);
            return Lower(routine);
        };
        const auto add = [&](Block* round, int64_t times) {
            round->AppendTo(piece.items, times);
            AddWork(piece.work, round->work, times);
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
        for (size_t at = 0; at + 1 < marks.size(); ++at) {
            const int64_t start = marks[at], rounds = marks[at + 1] - start;
            std::vector<Block*> stages;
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

    Block* Join(const std::vector<Block*>& parts, bool inlines)
    {
        if (parts.size() == 1) {
            return parts[0];
        }
        Block*& whole = joined[parts];
        if (whole == nullptr) {
            whole = &MakeBlock();
            for (Block* part : parts) {
                if (inlines) {
                    part->AppendTo(whole->items, 1);
                } else {
                    whole->items.push_back({nullptr, part, 1});
                }
                AddWork(whole->work, part->work, 1);
            }
        }
        return whole;
    }

    int pipes;
    std::vector<double> variables;
    std::vector<int> waiters;
    Tape slots;
    Routine body;
    std::deque<Block> blocks;
    std::unordered_map<std::vector<Block*>, Block*, HashNumbers> joined;
    int64_t lowered = 0;
};

}  // namespace
}  // namespace tiler

extern "C" {

int tiler_format() { return tiler::FORMAT; }

void* tiler_open(const double* wiring)
{
    tiler::Reader reader(wiring);
    return new tiler::Pieces(reader);
}

void tiler_close(void* pieces) { delete static_cast<tiler::Pieces*>(pieces); }

// Gives 0 where doubles will not do, or the kernel is at fault. Python then takes over.
int tiler_run_core(void* pieces, const double* values, const double* share, double* results)
{
    try {
        static_cast<tiler::Pieces*>(pieces)->RunCore(values, tiler::Reader(share), results);
        return 1;
    } catch (const std::exception&) {
        return 0;
    }
}
}
