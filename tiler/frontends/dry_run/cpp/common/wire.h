// How a child process talks to tiler: it reads a line of words, and answers with a line of JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tiler {

// Keeps standard input and output for tiler, so that the user's code can print without harm.
void OpenWire();

// One line from tiler. Texts and bytes are in hexadecimal after an `x`, so they hold no spaces.
class Request {
public:
    bool ReadLine();
    std::string Word();
    int64_t Integer();
    uint64_t Unsigned();
    double Real();
    std::string Bytes();

private:
    std::string line_;
    size_t at_ = 0;
};

// Each gives JSON.
std::string Quote(const std::string& text);
std::string QuoteHex(const void* bytes, size_t count);
std::string Join(const std::vector<std::string>& values);

template <typename Numbers>
std::string JoinNumbers(const Numbers& numbers)
{
    std::vector<std::string> values;
    for (auto number : numbers) {
        values.push_back(std::to_string(number));
    }
    return Join(values);
}

// A JSON object. `Add` takes a value that is JSON already.
class Object {
public:
    Object& Add(const char* key, const std::string& json);
    Object& AddText(const char* key, const std::string& text) { return Add(key, Quote(text)); }
    Object& AddNumber(const char* key, int64_t value) { return Add(key, std::to_string(value)); }
    std::string Json() const { return "{" + members_ + "}"; }

private:
    std::string members_;
};

void Answer(const std::string& json);

// As in 196,608.
std::string WithCommas(int64_t number);

}  // namespace tiler
