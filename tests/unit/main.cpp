#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "autordc/support/guardian.hpp"

int main(int count, char** words) {
  const int status = doctest::Context(count, words).run();
  autordc::clean_up();
  return status;
}
