// One libFuzzer binary for all readers. FUZZ_READER picks one; without it, each one's samples go to corpus/NAME/.
#include "autordc/support/environment.hpp"
#include "autordc/support/error.hpp"
#include "readers.hpp"

namespace {

void (*chosen)(std::string_view);

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  using namespace autordc;
  const std::string wanted = environment("FUZZ_READER");
  for (const test::Reader& reader : test::readers(environment("FUZZ_FIXTURES"))) {
    if (reader.name == wanted) chosen = reader.read;
    if (!wanted.empty()) continue;
    const fs::path folder = fs::path("corpus") / reader.name;
    fs::create_directories(folder);
    for (size_t index = 0; index < reader.samples.size(); ++index) {
      write_file(folder / fmt::format("sample-{}", index), reader.samples[index]);
    }
  }
  if (chosen == nullptr) std::exit(wanted.empty() ? 0 : 1);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    chosen({reinterpret_cast<const char*>(data), size});
  } catch (const autordc::Error&) {
    return 0;  // A refusal is a correct answer.
  }
  return 0;
}
