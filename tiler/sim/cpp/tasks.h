// The tasks of many tilings, taken a few at a time into lanes.
#pragma once

#include <vector>

#include "tape.h"

namespace tiler {

// Each variable has one number, one for each tiling, or one for each kind of task and tiling.
// The first says how many tasks there are of each kind. Kinds with none are passed over.
class Tasks {
public:
    const size_t length;    // the tilings
    size_t filled = 0;      // the lanes in use; the others repeat the last
    size_t tilings[LANES];  // for each lane
    Lanes counts;
    std::vector<Lanes> variables;

    explicit Tasks(const double* numbers) : Tasks(Reader(numbers)) {}

    // Takes the next tasks, by tiling and then by kind. False if there are none.
    bool Advance()
    {
        size_t places[LANES];
        for (filled = 0; filled < LANES && tiling < length;) {
            places[filled] = kind * length + tiling;
            tilings[filled] = tiling;
            filled += columns[0].numbers[columns[0].size == 1 ? 0 : places[filled]] > 0;
            if (++kind == kinds) {
                kind = 0;
                ++tiling;
            }
        }
        if (filled == 0) {
            return false;
        }
        std::fill(places + filled, places + LANES, places[filled - 1]);
        std::fill(tilings + filled, tilings + LANES, tilings[filled - 1]);
        for (size_t at = 0; at < columns.size(); ++at) {
            const size_t* from = columns[at].size == length ? tilings : places;
            for (size_t lane = 0; lane < LANES && columns[at].size > 1; ++lane) {
                Target(at).at[lane] = columns[at].numbers[from[lane]];
            }
        }
        return true;
    }

private:
    struct Column {
        size_t size;
        const double* numbers;
    };

    explicit Tasks(Reader reader) : length(reader.Integer()), columns(reader.Index())
    {
        variables.resize(columns.size() - 1);
        for (Column& column : columns) {
            column.size = reader.Integer();
        }
        for (size_t at = 0; at < columns.size(); ++at) {
            const double* numbers = columns[at].numbers = reader.Skip(columns[at].size);
            RequireExact(AreExact(numbers, columns[at].size));
            Target(at) = columns[at].size ? numbers[0] : 0;
        }
        kinds = columns[0].size == 1 ? 1 : columns[0].size / std::max<size_t>(length, 1);
        tiling = kinds ? 0 : length;
        for (const Column& column : columns) {
            if (column.size != 1 && column.size != length && column.size != kinds * length) {
                throw std::length_error("an array of another shape");
            }
        }
    }

    Lanes& Target(size_t column) { return column == 0 ? counts : variables[column - 1]; }

    std::vector<Column> columns;
    size_t kinds, tiling, kind = 0;
};

}  // namespace tiler
