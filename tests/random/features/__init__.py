"""Each feature is a function that adds code, and steps which print its results, to a scene."""

from . import functions, indirect, kernels, runtime, variables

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
]

# A repeated entry makes a feature with many variants more likely.
ALL = [
    *SELF_CONTAINED,
    functions.chain,
    functions.unfused_floats,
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
]
