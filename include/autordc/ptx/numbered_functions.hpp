// Makes pointers to functions mean the same in every module.
//
// A function's address means nothing in another module. So a number made from its name stands wherever its address is
// taken, and a call through a pointer runs the caller's own copy of the function:
//
//     mov.u64 %pointer, area;        becomes      mov.u64 %pointer, 6719722671305337456;
//     call %pointer, prototype;                   if (%pointer == 6719722671305337456) call area; else ... else trap;
//
// A call in a recursion stays a call through a pointer, as it does in direct_calls.hpp, once the tests have chosen the
// address. With more than kMostDirectTargets targets, a search function turns the number into the address. So does each
// call in code that is assembled file by file: there every text has a search function for its own addresses, which
// hands any other number on to the next text's.
#pragma once

#include "autordc/ptx/program.hpp"

namespace autordc::ptx {

// Libraries store these numbers, so they must never change. The suffixes that a link gives to a name do not count.
uint64_t function_number(std::string_view name);

// A call's targets are the functions of its prototype whose address `program` takes, or that are in `more_targets`.
// Names that `program` lacks are passed over.
//
// Throws Error if two such functions have one number, or if a call is in an unknown form.
void number_functions(Program& program, const Strings& more_targets);

// The same for the text that has the place `index` among `count`. Returns the name of its search function.
std::string number_functions_in_row(Program& program, const Strings& more_targets, size_t index, size_t count);

}  // namespace autordc::ptx
