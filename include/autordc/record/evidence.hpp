// Learns a file's facts from what the compiler made of it, never from its source.
#pragma once

#include <functional>

#include "autordc/record/summary.hpp"
#include "autordc/toolkit/context.hpp"
#include "autordc/toolkit/transcript.hpp"

namespace autordc {

// These three read the files that a compile with -keep left. They throw FormatError for what they do not recognise.
Summary relocatable_summary(const Context& context, const Transcript& transcript, const fs::path& object);

// A twin has no host code.
Summary twin_summary(const Transcript& transcript);

struct WholeProgramEvidence {
  Summary summary;
  bool calls_runtime_stubs = false;
};

WholeProgramEvidence whole_program_evidence(const Context& context, const Transcript& transcript,
                                            const fs::path& object);

// The facts of the relocatable fatbins in someone else's object. One that holds only LTO IR shows no symbols without
// `ptx_of_ir`.
Summary foreign_summary(const std::vector<std::string_view>& fatbins, std::string_view object,
                        const std::function<std::string(std::string_view)>& ptx_of_ir = nullptr);

bool kernels_reach_import(const Summary& summary);

}  // namespace autordc
