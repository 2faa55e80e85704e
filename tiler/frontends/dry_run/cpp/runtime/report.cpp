// Keeps what a launch breaks, as JSON for tiler.
#include <dlfcn.h>

#include "runtime/state.h"

namespace tiler {
namespace {

// A loop whose bound has wrapped may break a rule billions of times.
constexpr int64_t MOST_REPEATED_ERRORS = 200000;

}  // namespace

std::pair<int, uint64_t> LocateSite(const void* site)
{
    Dl_info info{};
    if (site == nullptr || dladdr(site, &info) == 0) {
        return {0, 0};
    }
    const int build = info.dli_fbase == libraries[1].address ? 1 : 0;
    const char* start = static_cast<const char*>(libraries[build].address);
    return {build, static_cast<const char*>(site) - start - 1};
}

bool IsNew(const void* site, const Kind& kind)
{
    if (launch.isProbe) {
        return false;
    }
    for (const auto& [known, topic] : launch.reported) {
        if (known == site && topic == kind.topic) {
            if (kind.isError && ++launch.repeatedErrors > MOST_REPEATED_ERRORS) {
                StopLaunch();
            }
            return false;
        }
    }
    launch.reported.emplace_back(site, kind.topic);
    return true;
}

void AddRemark(const Kind& kind, const Stack& stack, Side side, const Text& text)
{
    Object remark;
    remark.AddText("rule", kind.rule).AddText("topic", kind.topic);
    remark.AddNumber("error", kind.isError).AddNumber("guessed", launch.madeUpInteger);
    remark.AddNumber("build", side == Side::CUBE).Add("stack", JoinNumbers(stack));
    remark.AddText("message", text.message).AddText("fix", text.fix);
    remark.AddNumber("excess", text.excess).Add("buffers", text.buffers);
    launch.remarks.push_back(remark.Json());
}

void AddRemarkAt(const Kind& kind, const void* site, const Text& text)
{
    const auto [build, offset] = LocateSite(site);
    AddRemark(kind, {offset}, build == 1 ? Side::CUBE : Side::VECTOR, text);
}

// tiler replaces this by the file and the line.
std::string Mention(const void* site)
{
    const auto [build, offset] = LocateSite(site);
    return "@{" + std::to_string(build) + ":" + std::to_string(offset) + "}";
}

std::string NameCore()
{
    const Identity& self = core->identity;
    const std::string number = std::to_string(self.block * self.perBlock + self.sub);
    return (core->side == Side::CUBE ? "cube core " : "core ") + number;
}

void StopLaunch()
{
    launch.isCutShort = true;
    StopRun();
}

void Abort(const Call& call, const char* why)
{
    Report(call, {"crash", true, "abort"},
           [&] { return Text{NameCore() + " stops at " + call.name + ": " + why, ""}; });
    StopLaunch();
}

void ReportIndex(const void* site, const char* type, int64_t index)
{
    Report({"", site}, {"out-of-bounds", true, "array"}, [&] {
        return Text{
            NameCore() + " uses index " + WithCommas(index) + " of an array of type " + type,
            "enlarge the array, or mend the index"};
    });
}

int64_t Take(const Call& call, const char* parameter, const Number& number)
{
    if (number.given != number.kept) {
        Report(call, {"limit", true, parameter}, [&] {
            return Text{std::string(call.name) + " is given " + WithCommas(number.given) + " as " +
                            parameter + ", which holds it as " + WithCommas(number.kept),
                        "keep it within the parameter's type, or split the call"};
        });
    }
    return number.kept;
}

bool Require(const Call& call, const char* parameter, int64_t value, int64_t least, int64_t most)
{
    if (least <= value && value <= most) {
        return true;
    }
    Report(call, {"limit", true, parameter}, [&] {
        return Text{std::string(call.name) + " is given " + WithCommas(value) + " as " + parameter +
                        ", which must be from " + WithCommas(least) + " to " + WithCommas(most),
                    value > most ? "split the call" : "", std::max(value - most, least - value)};
    });
    return false;
}

void Note(const Call& call, const char* topic)
{
    ReportLater(call.site, {"note", false, topic}, [&] { return Text{call.name, ""}; });
}

void LeaveOut(const Call& call, bool takesMemory)
{
    if (!takesMemory) {
        Note(call, "left out");
    } else if (IsNew(call.site, {"unresolved", false, "library"})) {
        AddRemark({"unresolved", true, "library"}, TakeStack(), core->side,
                  {std::string(call.name) + " takes on-chip memory that tiler cannot count",
                   "check the library's tiling apart"});
    }
}

void NoteMadeUp(const Call& call, bool isInteger, bool isComputed)
{
    launch.madeUpResult |= isInteger && isComputed;
    launch.madeUpInteger |= isInteger;
    core->hasMadeUp = true;
    Note(call, "zeros");
}

}  // namespace tiler
