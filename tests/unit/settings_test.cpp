#include "autordc/support/settings.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

Environment with_no_other_setting(Environment variables) {
  for (const char* name : {"NVCC", "LTO", "PORTABLE", "EXPLICIT_RDC", "CACHE_DIR", "CACHE_SIZE", "DISABLE"}) {
    variables.emplace(cat("AUTORDC_", name), std::nullopt);
  }
  variables.emplace("XDG_CACHE_HOME", std::nullopt);
  return variables;
}

Settings settings_from(const Environment& variables, const Strings& options = {}) {
  const WithEnvironment changed(with_no_other_setting(variables));
  export_setting_options(options);
  return read_settings();
}

TEST_CASE("settings: the defaults") {
  const Settings read = settings_from({});
  CHECK(read.nvcc.empty());
  CHECK(read.lto == LtoSetting::Auto);
  CHECK(!read.portable);
  CHECK(!read.optimize_explicit_rdc);
  CHECK(!read.disabled);
  CHECK(read.cache_bytes == 2ULL << 30U);
}

TEST_CASE("settings: options beat the environment, and nvcc does not see them") {
  const Settings read = settings_from({{"AUTORDC_LTO", "on"}, {"AUTORDC_DISABLE", "yes"}},
                                      {"--autordc-lto=off", "--autordc-portable", "--autordc-explicit-rdc=optimize"});
  CHECK(read.lto == LtoSetting::Off);
  CHECK(read.portable);
  CHECK(read.optimize_explicit_rdc);
  CHECK(read.disabled);
  const WithEnvironment changed(with_no_other_setting({}));
  CHECK(export_setting_options({"-c", "--autordc-nvcc=a=b", "a.cu"}) == Strings{"-c", "a.cu"});
  CHECK(environment("AUTORDC_NVCC") == "a=b");
}

TEST_CASE("settings: the cache's folder") {
  CHECK(settings_from({{"HOME", "/home"}}).cache_folder == "/home/.cache/autordc");
  CHECK(settings_from({{"HOME", "/home"}, {"XDG_CACHE_HOME", "/xdg"}}).cache_folder == "/xdg/autordc");
  CHECK(settings_from({{"HOME", "/home"}, {"XDG_CACHE_HOME", "xdg"}}).cache_folder == "/home/.cache/autordc");
  CHECK(settings_from({{"HOME", std::nullopt}}).cache_folder.empty());
  CHECK(settings_from({}, {"--autordc-cache-dir=here"}).cache_folder == fs::current_path() / "here");
}

TEST_CASE("settings: the cache's size") {
  const auto bytes = [](const char* size) { return settings_from({{"AUTORDC_CACHE_SIZE", size}}).cache_bytes; };
  CHECK(bytes("0") == 0);
  CHECK(bytes("3k") == 3072);
  CHECK(bytes("500MB") == 500ULL << 20U);
  CHECK(bytes("2TiB") == 2ULL << 40U);
  for (const char* wrong : {"G", "-1", "1.5G", "2X", "2GG", "99999999T"})
    CHECK_REFUSED(bytes(wrong), "such as 0, 500M");
}

TEST_CASE("settings: a mistake is refused with the choices") {
  CHECK_REFUSED(settings_from({{"AUTORDC_LTO", "maybe"}}), "auto, on, off");
  CHECK_REFUSED(settings_from({}, {"--autordc-ltoo=on"}), "the settings are: nvcc, lto");
  CHECK_REFUSED(settings_from({}, {"--autordc-lto"}), "needs a value");
}

}  // namespace
}  // namespace autordc::test
