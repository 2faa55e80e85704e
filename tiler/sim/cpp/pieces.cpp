// The simulator's inner loops, compiled, for compiled.py to call. Python holds its lock meanwhile.
#include "pieces.h"

#include "bound.h"
#include "sums.h"

using namespace tiler;

namespace {

constexpr int FORMAT = 2;  // as in compiled.py

// Gives 0 where doubles will not do, or the kernel is at fault. Python then takes over.
template <typename Function>
int Attempt(Function function)
{
    try {
        function();
        return 1;
    } catch (const std::exception&) {
        return 0;
    }
}

int AddUp(Sums::Of what, Wiring* wiring, const double* numbers, double* table)
{
    return Attempt([=] {
        Tasks tasks(numbers);
        Sums::Tabulate(what, *wiring, tasks, table);
    });
}

}  // namespace

extern "C" {

int tiler_format() { return FORMAT; }

Tape* tiler_open_tape(const double* numbers)
{
    Reader reader(numbers);
    return new Tape(reader);
}

Wiring* tiler_open_wiring(const double* numbers)
{
    Reader reader(numbers);
    return new Wiring(reader);
}

Pieces* tiler_open_pieces(Wiring* wiring) { return new Pieces(*wiring); }

void tiler_close_tape(Tape* tape) { delete tape; }
void tiler_close_wiring(Wiring* wiring) { delete wiring; }
void tiler_close_pieces(Pieces* pieces) { delete pieces; }

int tiler_run_core(Pieces* pieces, const double* values, const double* share, double* results)
{
    return Attempt([=] { pieces->RunCore(values, Reader(share), results); });
}

// Each of these fills a table of zeros, which has a column for each tiling.

int tiler_run_tape(Tape* tape, const double* numbers, double* table)
{
    return Attempt([=] {
        for (Tasks tasks(numbers); tasks.Advance();) {
            tape->Run(tasks.variables);
            for (size_t row = 0; row < tape->CountOutputs(); ++row) {
                double* place = table + row * tasks.length + tasks.tilings[0];
                std::copy_n(tape->Output(row).at, tasks.filled, place);
            }
        }
    });
}

int tiler_sum_traffic(Wiring* wiring, const double* numbers, double* table)
{
    return AddUp(Sums::TRAFFIC, wiring, numbers, table);
}

int tiler_sum_busy(Wiring* wiring, const double* numbers, double* table)
{
    return AddUp(Sums::BUSY, wiring, numbers, table);
}

int tiler_find_longest_paths(Wiring* wiring, const double* numbers, double* table)
{
    return Attempt([=] {
        Tasks tasks(numbers);
        Walk::FindLongestPaths(*wiring, tasks, table);
    });
}
}
