"""Each feature is a function that adds code, and steps which print its results, to a scene."""

from collections.abc import Callable

from scene import Scene

from . import (
    addresses,
    builds,
    constants,
    crossings,
    edits,
    floats,
    functions,
    guessed_joins,
    hierarchies,
    indirect,
    kernels,
    names,
    namesakes,
    one_name,
    rdc_macro,
    resources,
    runtime,
    shared_memory,
    unrelated,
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

# Further features may be added to the files of these. With the others, that would change what plain nvcc gives them.
FOR_CROWDED_PAIRS = [guessed_joins.light_kernel_beside_heavy_override, guessed_joins.same_named_overrides]

FOR_GUESSED_PAIRS = [
    *FOR_CROWDED_PAIRS,
    guessed_joins.light_kernel_beside_heavy_override,
    guessed_joins.large_frame_beside_recursive_override,
    guessed_joins.dynamic_memory_beside_static_override,
    guessed_joins.aligned_memory_beside_other_override,
]

FOR_UNRELATED_PAIRS = [
    unrelated.copies_that_stand_alone,
    unrelated.table_that_nothing_changes,
    unrelated.kernel_only_queried,
]

FOR_CROSSING_PAIRS = [crossings.own_and_foreign_pointer_in_plain_files]

# cuRAND's header takes seconds to compile, so it is rare.
FOR_PAIRS = [*2 * (FOR_GUESSED_PAIRS + FOR_UNRELATED_PAIRS + FOR_CROSSING_PAIRS), unrelated.unused_curand_tables]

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
    indirect.pointer_handed_down,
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
    rdc_macro.extern_state_owned_by_plain_file,
    shared_memory.shared_struct_in_third_file,
    one_name.template_variable,
    one_name.template_variable,
    one_name.static_in_inline_function,
    one_name.static_in_inline_function,
    one_name.inline_variable_set_elsewhere,
    one_name.header_variable,
    one_name.state_in_inline_ptx,
    addresses.inline_function_address,
    addresses.header_constant_address,
    addresses.lent_string_pointer,
    kernels.template_configured_elsewhere,
    crossings.own_and_foreign_pointer,
    crossings.object_made_by_a_dc_file,
    crossings.crossing_object_reads_a_static,
    resources.largest_block,
    resources.large_frame,
    resources.recursion_over_a_frame,
]

# Function pointers and objects cross from a shared library only with AUTORDC_SHARED=on.
WITH_POINTERS = [
    indirect.function_pointer,
    indirect.virtual_call,
    indirect.callback,
    indirect.pointer_handed_down,
    hierarchies.class_hierarchy,
    addresses.function_address,
    addresses.inline_function_address,
    crossings.own_and_foreign_pointer,
    crossings.crossing_object_reads_a_static,
]

# A library's link cannot know what these need of it, or they share what a library does not lend.
WITHIN_ONE_BINARY = [
    rdc_macro.library_state_is_static_without_rdc,
    rdc_macro.extern_state_owned_by_plain_file,
    shared_memory.shared_struct_in_third_file,
    addresses.lent_string_pointer,
    one_name.header_variable,
    one_name.state_in_inline_ptx,
    crossings.object_made_by_a_dc_file,
]

# These add nothing to a scene that has decided otherwise about __CUDACC_RDC__.
MAY_DECLINE = [
    rdc_macro.header_forbids_rdc,
    rdc_macro.state_per_file_without_rdc,
    rdc_macro.library_state_is_static_without_rdc,
    rdc_macro.importer_needs_rdc_macro,
    rdc_macro.extern_state_owned_by_plain_file,
    namesakes.buffer_per_file,
    one_name.header_variable,
]

NAMES = sorted({feature.__name__ for feature in [*FOR_GROUPS, *FOR_PAIRS, edits.edit, builds.optimize]})
