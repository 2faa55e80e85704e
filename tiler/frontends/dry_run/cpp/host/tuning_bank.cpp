// The vendor's store of tuned tilings, which a project declares and registers with as it loads.
// In a dry run it is empty.
#include <functional>
#include <memory>

#include "host/context.h"
#include "host/log.h"

namespace tuningtiling {

class TuningTilingDef;

class TuningTilingClassFactory {
public:
    using Make = std::shared_ptr<TuningTilingDef> (*)();
    static void RegisterTilingData(const ge::AscendString& op, Make make);
};

void TuningTilingClassFactory::RegisterTilingData(const ge::AscendString&, Make) {}

using Key = std::shared_ptr<void>;
using MakeKey = std::function<bool(const gert::TilingContext*, Key&, size_t&)>;
using WriteKey = std::function<bool(const Key&, size_t, ge::AscendString&)>;
using ReadKey = std::function<bool(Key&, size_t&, const ge::AscendString&)>;

#define TILER_KEY_REGISTRY(Name)                                        \
    class Name {                                                        \
    public:                                                             \
        Name(const ge::AscendString&, const MakeKey&);                  \
        Name(const ge::AscendString&, const WriteKey&, const ReadKey&); \
    };                                                                  \
    Name::Name(const ge::AscendString&, const MakeKey&) {}              \
    Name::Name(const ge::AscendString&, const WriteKey&, const ReadKey&) {}

TILER_KEY_REGISTRY(OpBankKeyFuncRegistry)
TILER_KEY_REGISTRY(OpBankKeyFuncRegistryV2)

}  // namespace tuningtiling

namespace RuntimeKb {

uint32_t QueryBank(const void*, size_t, const std::string&, const std::string&, uint32_t,
                   std::shared_ptr<tuningtiling::TuningTilingDef>&)
{
    constexpr uint32_t NO_SUCH_KEY = 1;
    tiler::NoteUnmodelled("QueryBank");
    return NO_SUCH_KEY;
}

}  // namespace RuntimeKb
