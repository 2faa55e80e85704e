// Stands in for nlohmann/json.hpp, with a value that is always empty.
//
// Hosts use it to read the compiler's notes on an operator, which are empty for Ascend C, and to
// store tuning results, which a dry run has none of. Any other use is named as not modelled.
#pragma once

#include <cstring>
#include <exception>
#include <string>
#include <type_traits>

#include "host/log.h"

namespace nlohmann {

class json {
public:
    enum class value_t {
        null,
        object,
        array,
        string,
        boolean,
        number_integer,
        number_unsigned,
        number_float
    };
    using exception = std::exception;
    using parse_error = std::exception;

    struct iterator {
        json& operator*() const { return *operator->(); }
        json* operator->() const
        {
            static json nothing;
            return &nothing;
        }
        iterator& operator++() { return *this; }
        iterator operator++(int) { return *this; }
        bool operator==(const iterator&) const { return true; }
        bool operator!=(const iterator&) const { return false; }
        std::string key() const { return ""; }
        json& value() const { return **this; }
    };
    using const_iterator = iterator;

    json() = default;
    template <typename Value>
    json(const Value&)
    {
        Note();
    }

    static json parse(const std::string& text)
    {
        if (text != "{}") {
            Note();
        }
        return {};
    }
    static json object() { return {}; }
    static json array() { return {}; }
    std::string dump(int = -1) const { return "{}"; }

    value_t type() const { return value_t::object; }
    bool is_object() const { return true; }
    bool is_null() const { return false; }
    bool is_array() const { return false; }
    bool is_string() const { return false; }
    bool is_boolean() const { return false; }
    bool is_number() const { return false; }
    bool is_number_integer() const { return false; }
    bool empty() const { return true; }
    size_t size() const { return 0; }
    bool contains(const std::string&) const { return false; }
    size_t count(const std::string&) const { return 0; }

    iterator begin() const { return {}; }
    iterator end() const { return {}; }
    iterator cbegin() const { return {}; }
    iterator cend() const { return {}; }
    iterator find(const std::string&) const { return {}; }
    const json& items() const { return *this; }
    std::string key() const { return ""; }
    const json& value() const { return *this; }
    void push_back(const json&) {}

    template <typename Key>
    json& operator[](const Key&) const
    {
        return const_cast<json&>(*this);
    }
    template <typename Key>
    json& at(const Key& key) const
    {
        return (*this)[key];
    }

    template <typename Value>
    Value get() const
    {
        Note();
        return Value();
    }
    template <typename Value>
    void get_to(Value&) const
    {
        Note();
    }
    template <typename Value, typename = std::enable_if_t<!std::is_pointer_v<Value> &&
                                                          !std::is_same_v<Value, char>>>
    operator Value() const
    {
        return get<Value>();
    }

    bool operator==(const json&) const { return false; }
    bool operator!=(const json&) const { return true; }

private:
    static void Note() { tiler::NoteUnmodelled("nlohmann::json"); }
};

}  // namespace nlohmann

#define NLOHMANN_DEFINE_TYPE_INTRUSIVE(...)
#define NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(...)
