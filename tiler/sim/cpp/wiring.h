// A phase as wiring.py lowered it, read from the numbers that compiled.py wrote.
#pragma once

#include <memory>
#include <vector>

#include "tape.h"

namespace tiler {

struct Op {
    int pipe = 0;
    bool isStep = false;
    std::vector<int> waits, posts, delays;
};

struct Routine;

// An op, or else a loop.
struct Node {
    Op op;
    int size = 0;  // the variable for the current tile
    Tape bounds;
    std::unique_ptr<Routine> early, late;
};

enum Bounds { COUNT, WHOLE, LAST, LAG };  // what a loop's `bounds` gives

struct Routine {
    std::vector<int> names;
    Tape cycles;
    std::vector<int> moves;  // the tensor for each output of `traffic`
    Tape traffic;
    bool movesAny;
    std::vector<Node> nodes;

    explicit Routine(Reader& reader)
        : names(reader.Indices()),
          cycles(reader),
          moves(reader.Indices()),
          traffic(reader),
          movesAny(reader.Index() != 0),
          nodes(reader.Index())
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

struct Wiring {
    int pipes, tensors, variables;
    std::vector<int> waiters, isFree;  // for each queue
    Tape slots;
    Routine body;

    explicit Wiring(Reader& reader)
        : pipes(reader.Index()),
          tensors(reader.Index()),
          variables(reader.Index()),
          waiters(reader.Indices()),
          isFree(reader.Indices()),
          slots(reader),
          body(reader)
    {
    }
};

}  // namespace tiler
