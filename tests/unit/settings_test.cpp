#include "autordc/support/settings.hpp"

#include "helpers.hpp"

namespace autordc::test {
namespace {

Settings settings_from(Environment typed, const Strings& options = {}) {
  take_setting_options(options, typed);
  return read_settings(typed);
}

std::optional<fs::path> cache_folder_with(Environment variables) {
  variables.emplace("XDG_CACHE_HOME", std::nullopt);
  const WithEnvironment changed(variables);
  return read_settings({}).cache_folder;
}

TEST_CASE("settings: the defaults") {
  const Settings read = settings_from({});
  CHECK(!read.nvcc);
  CHECK(read.lto == LtoSetting::Auto);
  CHECK(!read.portable);
  CHECK(!read.optimize_explicit_rdc);
  CHECK(!read.disabled);
  CHECK(read.cache_bytes == 4ULL << 30U);
}

TEST_CASE("settings: options beat the environment, and nvcc does not see them") {
  const Settings read = settings_from({{"AUTORDC_LTO", "on"}, {"AUTORDC_DISABLE", "yes"}},
                                      {"--autordc-lto=off", "--autordc-portable", "--autordc-explicit-rdc=optimize"});
  CHECK(read.lto == LtoSetting::Off);
  CHECK(read.portable);
  CHECK(read.optimize_explicit_rdc);
  CHECK(read.disabled);

  Environment typed;
  CHECK(take_setting_options({"-c", "--autordc-nvcc=a=b", "a.cu"}, typed) == Strings{"-c", "a.cu"});
  CHECK(typed == Environment{{"AUTORDC_NVCC", "a=b"}});
}

TEST_CASE("settings: the cache's folder") {
  CHECK(cache_folder_with({{"HOME", "/home"}}) == "/home/.cache/autordc");
  CHECK(cache_folder_with({{"HOME", "/home"}, {"XDG_CACHE_HOME", "/xdg"}}) == "/xdg/autordc");
  CHECK(cache_folder_with({{"HOME", "/home"}, {"XDG_CACHE_HOME", "xdg"}}) == "/home/.cache/autordc");
  CHECK(!cache_folder_with({{"HOME", std::nullopt}}));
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
