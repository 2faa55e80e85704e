// The headers in this folder stand in for CANN's in tests. They follow its documented layouts.
//
// This one keeps what makes the real one hard to use: it does not include <cstdint>, its members
// have default values, and as in CANN 8.1 the struct is global and its last member is `reserved`.
#pragma once

#define TCUBE_FIELDS(F)                                                                          \
    F(usedCoreNum) F(M) F(N) F(Ka) F(Kb) F(singleCoreM) F(singleCoreN) F(singleCoreK) F(baseM)   \
    F(baseN) F(baseK) F(depthA1) F(depthB1) F(stepM) F(stepN) F(isBias) F(transLength)           \
    F(iterateOrder) F(shareMode) F(shareL1Size) F(shareL0CSize) F(shareUbSize) F(batchM)         \
    F(batchN) F(singleBatchM) F(singleBatchN) F(stepKa) F(stepKb) F(depthAL1CacheUB)             \
    F(depthBL1CacheUB) F(dbL0A) F(dbL0B) F(dbL0C) F(ALayoutInfoB) F(ALayoutInfoS)                \
    F(ALayoutInfoN) F(ALayoutInfoG) F(ALayoutInfoD) F(BLayoutInfoB) F(BLayoutInfoS)              \
    F(BLayoutInfoN) F(BLayoutInfoG) F(BLayoutInfoD) F(CLayoutInfoB) F(CLayoutInfoS1)             \
    F(CLayoutInfoN) F(CLayoutInfoG) F(CLayoutInfoS2) F(BatchNum)

#define PLAIN_FIELD(name) int32_t name = 0;
struct TCubeTiling {
    TCUBE_FIELDS(PLAIN_FIELD)
    int32_t reserved = 0;
};
