#pragma once

// Any function. Each stand-in declares only the leading parameters that it reads.
typedef void (*Function)(void);

// What runs in place of the CUDA runtime's function of this name. Null if that is left as it is.
Function stand_in_for(const char* name);
