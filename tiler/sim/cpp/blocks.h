// Runs ops on in-order pipes, by the method of blocks.py, and with the very same results.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory_resource>
#include <stdexcept>
#include <unordered_map>
#include <utility>
#include <vector>

#include "wiring.h"

namespace tiler {

constexpr int64_t INLINE_OPS = 64;
constexpr int64_t SETTLE = 6;

// The times at which a queue's flags arrive, in order.
class Flags {
public:
    size_t Count() const { return end - begin; }
    int64_t Peek(size_t place) const { return ring[(begin + place) & (ring.size() - 1)]; }
    void Clear() { begin = end = 0; }
    int64_t Pop()
    {
        if (begin == end) {
            throw std::range_error("a wait for a flag that nothing has set");
        }
        return ring[begin++ & (ring.size() - 1)];
    }
    void Push(int64_t time)
    {
        if (Count() == ring.size()) {
            std::vector<int64_t> larger(2 * ring.size());
            for (size_t place = 0; place < ring.size(); ++place) {
                larger[place] = Peek(place);
            }
            begin = 0;
            end = ring.size();
            ring = std::move(larger);
        }
        ring[end++ & (ring.size() - 1)] = time;
    }

private:
    std::vector<int64_t> ring = std::vector<int64_t>(8);
    size_t begin = 0, end = 0;
};

struct Core {
    std::vector<int64_t> clocks;
    std::vector<Flags> flags;
    std::vector<int> waiters;  // the pipe that waits on each queue
};

// What is lowered for one problem is freed all at once, with its arena.
using Arena = std::pmr::monotonic_buffer_resource;
template <typename Element>
using List = std::pmr::vector<Element>;

struct HashNumbers {
    template <typename Number>
    size_t operator()(const List<Number>& numbers) const
    {
        uint64_t hash = 0;
        for (const Number& number : numbers) {
            uint64_t bits = 0;
            std::memcpy(&bits, &number, std::min(sizeof number, sizeof bits));
            hash = (hash ^ bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15;
        }
        return hash ^ (hash >> 29);
    }
};

class Block;

// An op that takes `amount` cycles, or a block that runs `amount` times.
struct Item {
    const Op* op;
    Block* block;
    int64_t amount;
};

inline void Play(const List<Item>& items, Core& core);

class Block {
public:
    List<Item> items;
    List<double> work;  // cycles for each pipe, and then steps for each pipe

    Block(Arena& arena, int pipeCount)
        : items(&arena),
          work(2 * pipeCount, &arena),
          usesPipe(&arena),
          pipes(&arena),
          queues(&arena),
          states(&arena),
          scratch(&arena),
          history(&arena)
    {
    }

    // Adds the items that run it so many times.
    void AppendTo(List<Item>& others, int64_t count)
    {
        if (count * static_cast<int64_t>(items.size()) > INLINE_OPS) {
            others.push_back({nullptr, this, count});
            return;
        }
        for (int64_t turn = 0; turn < count && !items.empty(); ++turn) {
            others.insert(others.end(), items.begin(), items.end());
        }
    }

    void Run(int64_t count, Core& core)
    {
        Survey(core);
        Moment now = Save(core);
        history.assign({now});
        bool isCurrent = true;  // whether the core is in the state of `now`
        const int64_t run = ++runs;
        now.state->second.Visit(run, 0);
        for (int64_t done = 1; done <= count; ++done) {
            Known& known = now.state->second;
            if (known.next != nullptr) {
                now = {known.next, now.origin + known.cycles};
                isCurrent = false;
            } else {
                if (!isCurrent) {
                    Load(now.state->first, now.origin, core);
                }
                Play(items, core);
                const Moment after = Save(core);
                known.next = after.state;
                known.cycles = after.origin - now.origin;
                now = after;
                isCurrent = true;
            }
            if (done == count) {
                break;
            }
            if (const int64_t start = now.state->second.Visit(run, done); start < done) {
                const int64_t periods = (count - start) / (done - start);
                const int64_t cycles = now.origin - history[start].origin;
                now = history[start + (count - start) % (done - start)];
                now.origin += periods * cycles;
                isCurrent = false;
                break;
            }
            history.push_back(now);
            if (done % 4 == 0 && count - done > 2 * SETTLE && Drift(count - done, core)) {
                return;
            }
        }
        if (!isCurrent) {
            Load(now.state->first, now.origin, core);
        }
    }

private:
    // The length of each queue, then the pipes' clocks, and then the queues' flags.
    using Snapshot = List<int64_t>;
    struct Known;
    using State = std::pair<const Snapshot, Known>;
    struct Known {
        State* next = nullptr;
        int64_t cycles = 0;
        int64_t run = 0, turn = 0;

        // Gives the first turn of this run that reached it.
        int64_t Visit(int64_t thisRun, int64_t thisTurn)
        {
            if (run != thisRun) {
                run = thisRun;
                turn = thisTurn;
            }
            return turn;
        }
    };
    struct Moment {
        State* state;
        int64_t origin;
    };

    void Survey(const Core& core)
    {
        if (!usesPipe.empty()) {
            return;
        }
        usesPipe.resize(core.clocks.size());
        List<char> usesQueue(core.flags.size(), items.get_allocator());
        const auto mark = [](const auto& numbers, List<char>& marks) {
            for (const int number : numbers) {
                marks[number] = true;
            }
        };
        for (const Item& item : items) {
            if (item.op != nullptr) {
                usesPipe[item.op->pipe] = true;
                mark(item.op->waits, usesQueue);
                mark(item.op->posts, usesQueue);
            } else {
                item.block->Survey(core);
                mark(item.block->pipes, usesPipe);
                mark(item.block->queues, usesQueue);
            }
        }
        ListMarked(usesPipe, pipes);
        ListMarked(usesQueue, queues);
        scratch.reserve(pipes.size() + 3 * queues.size());
    }

    static void ListMarked(const List<char>& marks, List<int>& numbers)
    {
        numbers.reserve(std::count(marks.begin(), marks.end(), true));
        for (size_t number = 0; number < marks.size(); ++number) {
            if (marks[number]) {
                numbers.push_back(static_cast<int>(number));
            }
        }
    }

    Moment Save(const Core& core)
    {
        const int64_t origin = core.clocks[pipes.at(0)];
        scratch.clear();
        for (const int queue : queues) {
            scratch.push_back(static_cast<int64_t>(core.flags[queue].Count()));
        }
        for (const int pipe : pipes) {
            scratch.push_back(core.clocks[pipe] - origin);
        }
        for (const int queue : queues) {
            const Flags& pending = core.flags[queue];
            const int waiter = core.waiters[queue];
            // A flag set before its pipe is free delays nothing, however early it was.
            const int64_t free = usesPipe[waiter] ? core.clocks[waiter] : pending.Peek(0);
            for (size_t place = 0; place < pending.Count(); ++place) {
                scratch.push_back(std::max(pending.Peek(place), free) - origin);
            }
        }
        return {&*states.try_emplace(scratch).first, origin};
    }

    void Load(const Snapshot& snapshot, int64_t origin, Core& core) const
    {
        size_t at = queues.size();
        for (const int pipe : pipes) {
            core.clocks[pipe] = snapshot[at++] + origin;
        }
        for (size_t number = 0; number < queues.size(); ++number) {
            Flags& flags = core.flags[queues[number]];
            flags.Clear();
            for (int64_t place = 0; place < snapshot[number]; ++place) {
                flags.Push(snapshot[at++] + origin);
            }
        }
    }

    // Finishes the run, if over some period every clock has twice moved by the same amount.
    bool Drift(int64_t left, Core& core)
    {
        const auto last = static_cast<int64_t>(history.size()) - 1;
        for (int64_t period = 1; period <= std::min(SETTLE, last / 2); ++period) {
            const Moment a = history[last - 2 * period], b = history[last - period];
            const Moment c = history[last];
            if (c.origin - b.origin == b.origin - a.origin &&
                AreEvenlySpaced(a.state->first, b.state->first, c.state->first)) {
                const int64_t periods = (left - SETTLE) / period;
                Snapshot later = c.state->first;
                for (size_t at = 0; at < later.size(); ++at) {
                    later[at] += periods * (later[at] - b.state->first[at]);
                }
                Load(later, c.origin + periods * (c.origin - b.origin), core);
                Run(left - periods * period, core);
                return true;
            }
        }
        return false;
    }

    bool AreEvenlySpaced(const Snapshot& a, const Snapshot& b, const Snapshot& c) const
    {
        for (size_t at = 0; at < c.size(); ++at) {
            const bool isLength = at < queues.size();
            if (isLength ? a[at] != c[at] || b[at] != c[at] : c[at] - b[at] != b[at] - a[at]) {
                return false;
            }
        }
        return true;
    }

    List<char> usesPipe;
    List<int> pipes, queues;
    std::pmr::unordered_map<Snapshot, Known, HashNumbers> states;  // its entries never move
    Snapshot scratch;
    List<Moment> history;  // of the present run
    int64_t runs = 0;
};

inline void Play(const List<Item>& items, Core& core)
{
    for (const Item& item : items) {
        if (item.op == nullptr) {
            item.block->Run(item.amount, core);
            continue;
        }
        const Op& op = *item.op;
        int64_t time = core.clocks[op.pipe];
        for (const int queue : op.waits) {
            time = std::max(time, core.flags[queue].Pop());
        }
        core.clocks[op.pipe] = time += item.amount;
        for (size_t at = 0; at < op.posts.size(); ++at) {
            core.flags[op.posts[at]].Push(time + op.delays[at]);
        }
    }
}

}  // namespace tiler
