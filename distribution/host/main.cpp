// usage: host [SCENARIO]
//
// Runs a scenario in the folder that fixtures.py fills, or lists them all.
#include <iostream>

#include "support.h"

int main(int argc, char** argv) try {
  host::Scenarios scenarios = host::independence_scenarios();
  scenarios.merge(host::survival_scenarios());
  if (argc < 2) {
    for (const auto& [name, body] : scenarios) std::cout << name << '\n';
    return 0;
  }
  constexpr unsigned kSecondsUntilHung = 300;
  const std::string fault = host::fault_in_child(kSecondsUntilHung, scenarios.at(argv[1]));
  std::cerr << fault;
  return fault.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
