// Loads a program that takes a float64 vector and a tolerance and returns a float64 vector, such as
// halve_until_small in docs/c-api.md, and runs it on four threads at once.
#include <eddy.h>

#include <future>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void check(eddy_fault *fault) {
  std::unique_ptr<eddy_fault, decltype(&eddy_fault_free)> owner(fault, eddy_fault_free);
  if (fault) throw std::runtime_error(std::string(fault->kind) + ": " + fault->message);
}

std::vector<double> run(eddy_program *program, std::vector<double> x, double tolerance) {
  const auto size = static_cast<int64_t>(x.size());
  eddy_tensor arguments[2] = {};
  arguments[0].dtype = arguments[1].dtype = EDDY_DTYPE_FLOAT64;
  arguments[0].rank = 1;
  arguments[0].shape = &size;
  arguments[0].data = x.data();
  arguments[1].data = &tolerance;

  eddy_results *results;
  check(eddy_program_run(program, arguments, 2, nullptr, &results));
  std::unique_ptr<eddy_results, decltype(&eddy_results_free)> owner(results, eddy_results_free);
  const auto *first = static_cast<const double *>(results->values[0].data);
  return {first, first + results->values[0].shape[0]};
}

void run_on_threads(const char *path) {
  eddy_program *program;
  check(eddy_program_load(path, &program));
  std::unique_ptr<eddy_program, decltype(&eddy_program_destroy)> owner(program,
                                                                       eddy_program_destroy);
  const eddy_signature *signature = eddy_program_signature(program);
  std::cout << signature->text << '\n';
  const eddy_port *result = signature->result_count == 1 ? signature->results : nullptr;
  if (!result || result->dtype != EDDY_DTYPE_FLOAT64 || result->rank + result->depth != 1)
    throw std::runtime_error("the program must return one float64 vector");

  std::vector<std::future<std::vector<double>>> answers;
  for (double x : {2.0, 4.0, 8.0, 16.0})
    answers.push_back(std::async(std::launch::async, run, program, std::vector{x, x}, 1.0));
  for (auto &answer : answers) {
    for (double value : answer.get()) std::cout << value << ' ';
    std::cout << '\n';
  }
}

} // namespace

int main(int argc, char **argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: threads F.eddy");
    run_on_threads(argv[1]);
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
