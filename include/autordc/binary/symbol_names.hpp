// What the names of device symbols tell.
#pragma once

#include "autordc/support/text.hpp"

namespace autordc {

// What relocatable mode may call a whole-program symbol. Private names hold the module ID, and static ones get a
// prefix.
Strings relocatable_names(std::string_view name, const std::string& whole_program_id,
                          const std::string& relocatable_id);

// `name` without the prefix that relocatable mode gives to static symbols.
std::string_view without_static_prefix(std::string_view name);

// `name` as C++ source spells it, or unchanged if it is not mangled.
std::string demangle(std::string_view name);

// The same of a type, such as "5Shape".
std::string demangle_type(std::string_view type);

// The source's name as it stands in an ID such as _69678e69_9_caller_cu_619d7d06: "caller.cu".
std::string source_in_module_id(std::string_view id);

bool is_private_name(std::string_view name);
bool is_vtable(std::string_view name);

// A vtable or one of its kin, which never change, and whose addresses nothing on the device compares.
bool is_class_data(std::string_view name);

// Such as "fill", for "void ns::fill<float>(float*)".
std::string template_identifier(std::string_view name);

// A name for a copy of a symbol, which demangles as SCOPE::NAME. A debugger's breakpoint on NAME holds in any scope.
std::string name_in_scope(std::string_view scope, std::string_view name);

// Of a function's name that has been demangled.
std::string_view without_parameters(std::string_view readable);

// Whether a function is an instance of a template, or a member of one. Its parameters do not count.
bool is_template_instance(std::string_view name);

// The host compiler and the device front end mangle a dependent name, such as Traits<T>::value, in different ways.
bool is_same_function(std::string_view device_name, std::string_view host_name);

// Whether this function of the runtime takes a device variable, as cudaMemcpyToSymbol does.
bool is_symbol_function(std::string_view name);

// Whether the name is reserved, or in a namespace of the toolkit's libraries.
bool is_toolkits_name(std::string_view name);

// Whether the driver supplies this function to any module. The list spares work, and need not be complete.
bool is_driver_function(std::string_view name);

// Those, and whatever else ptxas or the device runtime might know.
bool may_be_supplied_by_toolkit(std::string_view name);

// Whether it is one of those with which device code steers a graph. The driver supplies them too.
bool is_graph_function(std::string_view name);

// Whether a call of this function launches a kernel from the device.
bool is_device_launch(std::string_view name);

// Whether whole-program mode replaces this device runtime function with one that returns an error.
bool is_stubbed_runtime_function(std::string_view name);

// The name with its namespaces, and without what makes a static one private.
std::string name_in_source(std::string_view name);

}  // namespace autordc
