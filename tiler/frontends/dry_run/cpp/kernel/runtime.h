// What the stand-ins for Ascend C ask of the runtime, which checks each request.
//
// The stand-ins are compiled with the user's kernel, unoptimised, so they only gather arguments.
// One stand-in must not call another: each names its own caller as the place of a finding.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace tiler {

enum class Memory : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FB, NONE };
enum class Pipe : uint8_t { S, V, M, MTE1, MTE2, MTE3, FIX };
enum class Use : uint8_t { READ, WRITE, UPDATE };

// The keys of a chip profile's `vector.cycles`. UNKNOWN takes no time, and is named.
enum class Cost : uint8_t {
    ADD,
    MUL,
    SCALAR,
    DIV,
    EXP,
    LN,
    SQRT,
    CAST,
    SELECT,
    GATHER,
    BROADCAST,
    FOLD,
    ACCUMULATE,
    REDUCE,
    UNKNOWN
};

// A call of the API by the user's code.
struct Call {
    const char* name;
    const void* site;
};
#define TILER_CALL(name) (::tiler::Call{name, __builtin_return_address(0)})

// Where a tensor starts. On chip, that is an offset in its memory; in GM, a real address.
struct View {
    int64_t at = 0;
    int64_t begin = 0;  // of its buffer
    int64_t end = 0;
    const void* origin = nullptr;  // the call that made the buffer
    int32_t slot = -1;             // in a queue
    Memory memory = Memory::NONE;
};
View Advance(const View& view, int64_t bytes);

// The bytes that an instruction touches: `groups` times `rows` runs, so many bytes apart.
struct Pattern {
    int64_t run = 0;
    int64_t rows = 1;
    int64_t pitch = 0;
    int64_t groups = 1;
    int64_t groupPitch = 0;
};

// An argument as the user wrote it, and what is left of it in the parameter's type.
struct Number {
    int64_t given;
    int64_t kept;
};
// Gives `kept`, and reports the loss if that differs from `given`.
int64_t Take(const Call& call, const char* parameter, const Number& number);
// Reports a value outside what the instruction can take. Gives whether it is inside.
bool Require(const Call& call, const char* parameter, int64_t value, int64_t least, int64_t most);

// ---- The core and the launch

enum class Launching : uint8_t { INFERRED, VECTOR, CUBE, ONE_TO_ONE, ONE_TO_TWO };
struct Identity {
    int64_t block;     // the launch's block that this core belongs to
    int64_t blocks;    // the block dim
    int64_t sub;       // which of the block's vector cores it is
    int64_t perBlock;  // how many cores of its kind a block has
};
const Identity& Identify();
bool MatchKey(const Call& call, uint64_t key);
// The kernel is built for the key, whether or not a TILING_KEY_IS names it.
void AcceptKey();
uint64_t GetKey();
void DeclareLaunching(Launching launching, bool forThisKey);
void ReadTiling(const Call& call, void* to, const void* from, int64_t bytes);
// A number of a direct launch.
struct Given {
    int64_t low;  // its low 64 bits, or 0 for a fraction
    double nearest;
};
// Reports a number that the parameter, which `call` names, cannot hold.
void CheckKept(const Call& call, const Given& given, int64_t kept);
// Gives its bytes to a constant of a direct launch, whose size only the compiler knows.
void FillConstant(uint8_t* constant, const void* from, int64_t bytes);
// The address itself or, for a table in the kernel's source, that of its copy in global memory.
void* PlaceGlobal(const void* address);
uint8_t* GetSystemWorkspace();
void SetSystemWorkspace(uint8_t* workspace);
uint8_t* FindUserWorkspace(uint8_t* workspace);
void*& CurrentPipe();
[[noreturn]] void Abort(const Call& call, const char* why);

// ---- Calls whose footprint is not modelled

// Names the call in the result. With `takesMemory`, no capacity can be vouched for.
void LeaveOut(const Call& call, bool takesMemory = false);
// Such a call may have written here, from the view's start to the end of its buffer or tensor.
void AssumeWritten(const View& view);
// The kernel got a number that only a device could compute, or that comes from a tensor.
void NoteMadeUp(const Call& call, bool isInteger, bool isComputed = true);

// ---- Buffers and queues

constexpr int MOST_DEPTH = 16;
struct Queue {
    Memory memory;
    Pipe producer;
    Pipe consumer;
    int32_t depth;
    int32_t firstSlot = 0;
    int32_t slots = 0;
    int32_t cursor = 0;
    int32_t head = 0;
    int32_t tail = 0;
    int32_t queued = 0;
    int16_t ring[MOST_DEPTH] = {};  // each slot plus one
};
struct Pool {
    View space;
    int64_t used = 0;
    int32_t firstSlot = 0;
    int32_t usedSlots = 0;
    int32_t mostSlots = 0;
};

void OpenPipe(const Call& call);
void ResetPipe(const Call& call);
void ClosePipe(const Call& call);
// `pool` is null for the pipe itself.
View Allocate(const Call& call, Pool* pool, Memory memory, const Number& bytes);
void AllocateQueue(const Call& call, Pool* pool, Queue& queue, const Number& slots,
                   const Number& bytes);
void AllocatePool(const Call& call, Pool* parent, Pool& pool, Memory memory, const Number& bytes,
                  const Pool* shared);
void ResetPool(const Call& call, Pool& pool);
// A tensor at an address of the user's choice.
View Place(const Call& call, Memory memory, int64_t at, int64_t bytes);
// All of a memory, as one buffer.
View ViewWhole(Memory memory);
View Carve(const Call& call, const View& parent, int64_t offset, int64_t bytes);
int64_t CountAllocated(Memory memory);
// What is left above the last buffer, which a library call takes if it is given no scratch.
View TakeSpare(const Call& call, Memory memory, int64_t leastBytes);
// The call uses the part of UB that the vendor reserves.
void UseReserved(const Call& call);

View AllocSlot(const Call& call, Queue& queue);
void EnqueueSlot(const Call& call, Queue& queue, const View& view, Pipe from, Pipe to);
View DequeueSlot(const Call& call, Queue& queue);
void AwaitSlot(const Call& call, const View& view);
void FreeSlot(const Call& call, Queue& queue, const View& view);
void AwaitFreed(const Call& call, Queue& queue);
bool HasIdleSlot(const Queue& queue);
View ViewSlot(int32_t slot);

// ---- Order between pipes and cores

void SetFlag(const Call& call, Pipe from, Pipe to, int64_t id);
void WaitFlag(const Call& call, Pipe from, Pipe to, int64_t id);
// An order that the hardware or a library keeps by itself.
void Order(const Call& call, Pipe from, Pipe to);
void DrainPipes(const Call& call);
int32_t FindEvent(const Call& call, Pipe from, Pipe to, bool take);
void ReleaseEvent(Pipe from, Pipe to, int64_t id);
// `cores` is 0 for all of them.
void MeetCores(const Call& call, bool vectorOnly, int64_t cores);
void SetCoreFlag(const Call& call, int mode, Pipe pipe, int64_t id);
void WaitCoreFlag(const Call& call, int64_t id);
// A counter that any core may raise, and any other wait for and lower.
void RaiseSignal(const Call& call, int64_t key);
void AwaitSignal(const Call& call, int64_t key);

// ---- Instructions

void ReadScalar(const Call& call, const View& view, void* value, int bytes, bool isInteger);
void WriteScalar(const Call& call, const View& view, const void* value, int bytes);
// A real address for the view. What is done through it is not seen, so the call is named.
void* Expose(const Call& call, const View& view);
View ViewAddress(const void* address);
void StartAtomic(const Call& call);
void EndAtomic();
// Copies of this tensor go straight to memory, or through L2 again.
void BypassL2(const View& view, bool bypasses);

// Values that tiler knows travel only with a copy that has as many rows on both sides.
void Copy(const Call& call, const View& to, const Pattern& written, const View& from,
          const Pattern& read);
// On the 950, two outer loops may repeat each copy between GM and UB. Pitches are in bytes.
struct CopyLoop {
    int64_t count = 1;
    int64_t sourcePitch = 0;
    int64_t targetPitch = 0;
};
void SetCopyLoops(bool ofStores, const CopyLoop& inner, const CopyLoop& outer);
struct Bursts {
    Number count;
    Number length;
    Number sourceGap;
    Number targetGap;
};
void CopyElements(const Call& call, const View& to, const View& from, const Number& count,
                  int bits);
// Lengths and gaps are in blocks of 32 B.
void CopyBlocks(const Call& call, const View& to, const View& from, const Bursts& bursts);
// The length is in bytes, and so is the gap in GM. With `compact`, only the last row is padded.
// With `fills`, the padding has a value that the user chose.
void CopyPadded(const Call& call, const View& to, const View& from, const Bursts& bursts, int bits,
                int64_t leftPadding, int64_t rightPadding, bool compact, bool fills = true);
void KeepPadValue();

// Which elements a vector instruction works on.
struct Lanes {
    enum Kind : uint8_t { COUNT, FIRST, BITS, REGISTER };
    Kind kind;
    Number count;  // of all elements or, for FIRST, of those in one repeat
    const uint64_t* bits;
    Number repeats;
    bool countsOneRepeat = false;  // in counter mode the mask is of one repeat, and not of all
};
struct Operand {
    const View& view;
    int bits;
    Use use;
    Number blockStride{1, 1};
    Number repeatStride{8, 8};
};
// What `Lanes` came to.
struct Repeats {
    int64_t whole;  // repeats that have `lanes` elements
    int64_t lanes;  // up to the last one that is on
    int64_t tail;   // elements of one more repeat
    bool isPacked;  // the operands are plain arrays, whatever their strides say
    int64_t Count() const { return whole + (tail > 0 ? 1 : 0); }
    int64_t CountElements() const { return whole * lanes + tail; }
};
// One vector instruction. `Touch` may then add operands of other shapes to it.
Repeats RunVector(const Call& call, Cost cost, const Lanes& lanes,
                  std::initializer_list<Operand> operands);
// The last instruction added these bytes up, so none may be padding or a leftover.
void CheckSummed(const Call& call, const View& view, int64_t bytes);
enum class Dtype : uint8_t { FP16, BF16, FP32, INT4, INT8, UINT8, INT16, INT32, INT64, OTHER };
void CheckCast(const Call& call, Dtype to, Dtype from, bool rounds);
// The call is given a dtype that the chip can only move, convert, and treat as bits.
void ReportArithmetic(const Call& call, Dtype dtype);
// A comparison was asked for `count` elements, and drops the last of them.
void ReportDropped(const Call& call, int64_t count, int64_t dropped);
// Makes the values that the last instruction wrote known: each element is `value`.
void FillValues(const View& view, int64_t count, const void* value, int bytes);
void SetMaskRegister(uint64_t high, uint64_t low);
void SetMaskLength(int64_t length);
void SetCounterMode(bool on);

// Each starts an instruction, whose operands follow by `Touch`. It gives false if there is nothing
// to do, or on a core that lacks the pipe. `bits` is the width of the widest operand.
bool StartVector(const Call& call, Cost cost, int64_t repeats, int bits);
bool StartMmad(const Call& call, int64_t m, int64_t n, int64_t k, int bits);
bool StartUnpriced(const Call& call, Pipe pipe);
// `align` is 0 for the memory's own alignment.
void Touch(const Call& call, const View& view, const Pattern& pattern, Use use, int align = 0);

}  // namespace tiler
