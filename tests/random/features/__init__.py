"""Each feature is a function that adds code, and steps which print its results, to a scene."""

from collections.abc import Callable

from scene import Scene

from . import (
    addresses,
    constants,
    edits,
    floats,
    functions,
    guessed_joins,
    hierarchies,
    indirect,
    kernels,
    names,
    namesakes,
    rdc_macro,
    runtime,
    shared_memory,
    variables,
)

Feature = Callable[[Scene], None]

# In a scene of one file these need no rdc, so bystanders are made of them.
SELF_CONTAINED = [
    functions.chain,
    functions.dead_code,
    functions.recursion,
    functions.instantiated_template,
    variables.extern_variable,
    variables.local_static,
    variables.same_named_statics,
    kernels.launch_from_another_file,
    kernels.launch_from_global_constructor,
    indirect.function_pointer,
    indirect.virtual_call,
    runtime.print_on_device,
    runtime.allocate_on_device,
    hierarchies.class_hierarchy,
    names.awkward_variable_name,
    names.awkward_function_name,
    rdc_macro.header_forbids_rdc,
    rdc_macro.state_per_file_without_rdc,
    rdc_macro.static_named_like_library_state,
]

# These join no bystanders, so they show whether a guessed join has merged what each file had to itself.
NAMESAKES = [namesakes.same_named_inline_functions, namesakes.buffer_per_file]

FOR_GUESSED_PAIRS = [
    guessed_joins.light_kernel_beside_heavy_override,
    guessed_joins.light_kernel_beside_heavy_override,
    guessed_joins.same_named_overrides,
]

# A repeated entry makes a feature with many variants more likely.
FOR_GROUPS = [
    *SELF_CONTAINED,
    *NAMESAKES,
    functions.chain,
    variables.extern_variable,
    variables.extern_variable,
    variables.inline_variable,
    kernels.template_instantiated_elsewhere,
    kernels.template_instantiated_everywhere,
    indirect.function_pointer,
    indirect.virtual_call,
    indirect.callback,
    runtime.launch_from_device,
    runtime.query_device,
    addresses.function_address,
    addresses.constant_address,
    addresses.constant_address,
    constants.constant_set_by_host,
    constants.constant_set_by_host,
    floats.unfused_floats,
    floats.float_rules_per_file,
    floats.float_rules_per_file,
    hierarchies.class_hierarchy,
    names.awkward_variable_name,
    names.awkward_file_name,
    rdc_macro.library_state_is_static_without_rdc,
    rdc_macro.importer_needs_rdc_macro,
    shared_memory.shared_struct_in_third_file,
]

# These add nothing to a scene that has decided otherwise about __CUDACC_RDC__.
MAY_DECLINE = [
    rdc_macro.header_forbids_rdc,
    rdc_macro.state_per_file_without_rdc,
    rdc_macro.library_state_is_static_without_rdc,
    rdc_macro.importer_needs_rdc_macro,
    namesakes.buffer_per_file,
]

NAMES = sorted({feature.__name__ for feature in [*FOR_GROUPS, *FOR_GUESSED_PAIRS, edits.edit]})
