#include "common/wire.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace tiler {
namespace {

FILE* requests = nullptr;
FILE* answers = nullptr;
constexpr char HEX_DIGITS[] = "0123456789abcdef";

int ReadHexDigit(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

}  // namespace

void OpenWire()
{
    requests = fdopen(dup(STDIN_FILENO), "r");
    answers = fdopen(dup(STDOUT_FILENO), "w");
    const int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
}

bool Request::ReadLine()
{
    static char* buffer = nullptr;
    static size_t capacity = 0;
    const ssize_t length = getline(&buffer, &capacity, requests);
    if (length <= 0) {
        return false;
    }
    line_.assign(buffer, length - 1);
    at_ = 0;
    return true;
}

std::string Request::Word()
{
    const size_t start = line_.find_first_not_of(' ', at_);
    if (start == std::string::npos) {
        return "";
    }
    at_ = line_.find(' ', start);
    return line_.substr(start, at_ - start);
}

int64_t Request::Integer() { return strtoll(Word().c_str(), nullptr, 10); }

uint64_t Request::Unsigned() { return strtoull(Word().c_str(), nullptr, 10); }

double Request::Real() { return strtod(Word().c_str(), nullptr); }

std::string Request::Bytes()
{
    const std::string word = Word();
    std::string bytes;
    for (size_t at = 1; at + 1 < word.size(); at += 2) {
        bytes.push_back(
            static_cast<char>(ReadHexDigit(word[at]) * 16 + ReadHexDigit(word[at + 1])));
    }
    return bytes;
}

std::string Quote(const std::string& text)
{
    std::string json = "\"";
    for (const unsigned char letter : text) {
        if (letter < ' ' || letter == '"' || letter == '\\') {
            json += {'\\', 'u', '0', '0', HEX_DIGITS[letter / 16], HEX_DIGITS[letter % 16]};
        } else {
            json.push_back(static_cast<char>(letter));
        }
    }
    return json + "\"";
}

std::string QuoteHex(const void* bytes, size_t count)
{
    std::string json = "\"";
    for (size_t at = 0; at < count; ++at) {
        const uint8_t byte = static_cast<const uint8_t*>(bytes)[at];
        json += {HEX_DIGITS[byte / 16], HEX_DIGITS[byte % 16]};
    }
    return json + "\"";
}

std::string Join(const std::vector<std::string>& values)
{
    std::string json = "[";
    for (const std::string& value : values) {
        json += json.size() > 1 ? "," : "";
        json += value;
    }
    return json + "]";
}

Object& Object::Add(const char* key, const std::string& json)
{
    members_ += members_.empty() ? "\"" : ",\"";
    members_ += key;
    members_ += "\":";
    members_ += json;
    return *this;
}

void Answer(const std::string& json)
{
    fwrite(json.data(), 1, json.size(), answers);
    fputc('\n', answers);
    fflush(answers);
}

std::string WithCommas(int64_t number)
{
    std::string digits = std::to_string(number);
    const int first = number < 0 ? 1 : 0;
    for (int at = static_cast<int>(digits.size()) - 3; at > first; at -= 3) {
        digits.insert(at, ",");
    }
    return digits;
}

}  // namespace tiler
