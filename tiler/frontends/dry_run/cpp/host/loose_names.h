// Names that the vendor's larger headers leave at global scope, and that its operators lean on.
#pragma once

#include <unistd.h>

#include <map>
#include <string>
#include <vector>

using std::map;
using std::string;
using std::vector;

#ifndef likely
#define likely(condition) (condition)
#define unlikely(condition) (condition)
#endif
