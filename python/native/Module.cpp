//===- Module.cpp - The C API in Python -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe-c/Dialect.h"
#include "GpuSafe-c/Job.h"

#include "mlir-c/RegisterEverything.h"
#include "mlir/Bindings/Python/Nanobind.h"
#include "mlir/Bindings/Python/NanobindAdaptors.h"

namespace nb = nanobind;
using namespace nb::literals;

static MlirStringRef toStringRef(const nb::bytes &bytes) {
  return mlirStringRefCreate(bytes.c_str(), bytes.size());
}

static nb::bytes toBytes(MlirStringRef text) {
  return nb::bytes(text.data, text.length);
}

static std::string toString(MlirStringRef text) {
  return std::string(text.data, text.length);
}

/// Returns the name, the kind and the choices of each option of `action`.
static auto getOptions(GpuSafeAction action) {
  std::vector<
      std::tuple<std::string, GpuSafeOptionKind, std::vector<std::string>>>
      options;
  for (intptr_t index = 0; index < gpusafeActionGetNumOptions(action);
       ++index) {
    GpuSafeOption option = gpusafeActionGetOption(action, index);
    std::vector<std::string> choices;
    choices.reserve(option.numChoices);
    for (intptr_t choice = 0; choice < option.numChoices; ++choice)
      choices.push_back(
          toString(gpusafeActionGetOptionChoice(action, index, choice)));
    options.emplace_back(toString(option.name), option.kind, choices);
  }
  return options;
}

namespace {
struct Job {
  Job(const nb::bytes &source, const nb::bytes &name)
      : handle(gpusafeJobCreate(toStringRef(source), toStringRef(name))) {}
  Job(const Job &) = delete;
  ~Job() { gpusafeJobDestroy(handle); }

  auto getDiagnostics() const {
    std::vector<std::tuple<int, nb::bytes, unsigned, unsigned, nb::bytes>>
        diagnostics;
    for (intptr_t index = 0; index < gpusafeJobGetNumDiagnostics(handle);
         ++index) {
      auto [severity, file, line, column, message] =
          gpusafeJobGetDiagnostic(handle, index);
      diagnostics.emplace_back(severity, toBytes(file), line, column,
                               toBytes(message));
    }
    return diagnostics;
  }

  std::vector<nb::bytes> getResults() const {
    std::vector<nb::bytes> results;
    results.reserve(gpusafeJobGetNumResults(handle));
    for (intptr_t index = 0; index < gpusafeJobGetNumResults(handle); ++index)
      results.push_back(toBytes(gpusafeJobGetResult(handle, index)));
    return results;
  }

  GpuSafeJob handle;
};
} // namespace

NB_MODULE(_gpusafe, module) {
  mlirRegisterAllPasses();
  module.def("register_dialects", gpusafeRegisterEverything, "registry"_a);

  nb::enum_<GpuSafeAction>(module, "Action")
      .value("COMPILE", GpuSafeActionCompile)
      .value("OPTIMIZE", GpuSafeActionOptimize)
      .value("CHECK", GpuSafeActionCheck)
      .value("RUN", GpuSafeActionRun);
  nb::enum_<GpuSafeStatus>(module, "Status")
      .value("SUCCESS", GpuSafeStatusSuccess)
      .value("KERNEL_ERROR", GpuSafeStatusKernelError)
      .value("BAD_INPUT", GpuSafeStatusBadInput)
      .value("FATAL_ERROR", GpuSafeStatusFatalError)
      .value("CANCELLED", GpuSafeStatusCancelled);
  nb::enum_<GpuSafeOptionKind>(module, "OptionKind")
      .value("FLAG", GpuSafeOptionKindFlag)
      .value("INTEGER", GpuSafeOptionKindInteger)
      .value("FLOAT", GpuSafeOptionKindFloat)
      .value("STRING", GpuSafeOptionKindString)
      .value("DIMENSIONS", GpuSafeOptionKindDimensions)
      .value("CHOICE", GpuSafeOptionKindChoice)
      .value("CHOICE_LIST", GpuSafeOptionKindChoiceList)
      .value("PATH", GpuSafeOptionKindPath);
  module.def("get_options", getOptions, "action"_a);

  using Bytes = const nb::bytes &;
  nb::class_<Job>(module, "Job")
      .def(nb::init<Bytes, Bytes>(), "source"_a, "name"_a)
      .def("set_source",
           [](Job &job, Bytes source, Bytes name) {
             gpusafeJobSetSource(job.handle, toStringRef(source),
                                 toStringRef(name));
           })
      .def("set_option",
           [](Job &job, Bytes name, Bytes value) {
             gpusafeJobSetOption(job.handle, toStringRef(name),
                                 toStringRef(value));
           })
      .def("set_other_version",
           [](Job &job, Bytes source, Bytes name) {
             gpusafeJobSetOtherVersion(job.handle, toStringRef(source),
                                       toStringRef(name));
           })
      .def("add_integer",
           [](Job &job, int64_t value) {
             gpusafeJobAddInteger(job.handle, value);
           })
      .def("add_wide_integer",
           [](Job &job, const std::vector<uint64_t> &words) {
             gpusafeJobAddWideInteger(job.handle, words.size(), words.data());
           })
      .def(
          "add_float",
          [](Job &job, double value) { gpusafeJobAddFloat(job.handle, value); })
      .def("add_array",
           [](Job &job, Bytes type, const std::vector<int64_t> &shape,
              Bytes data) {
             gpusafeJobAddArray(job.handle, toStringRef(type), shape.size(),
                                shape.data(), data.data());
           })
      .def("mark_table", [](Job &job) { gpusafeJobMarkTable(job.handle); })
      .def("mark_tensor_map",
           [](Job &job, Bytes parameters) {
             gpusafeJobMarkTensorMap(job.handle, toStringRef(parameters));
           })
      .def("cancel", [](Job &job) { gpusafeJobCancel(job.handle); })
      .def(
          "execute",
          [](Job &job, GpuSafeAction action) {
            return gpusafeJobExecute(job.handle, action);
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("get_output",
           [](Job &job) { return toBytes(gpusafeJobGetOutput(job.handle)); })
      .def("get_array",
           [](Job &job, intptr_t index) {
             return toBytes(gpusafeJobGetArray(job.handle, index));
           })
      .def("get_results", &Job::getResults)
      .def("get_messages",
           [](Job &job) { return toBytes(gpusafeJobGetMessages(job.handle)); })
      .def("get_diagnostics", &Job::getDiagnostics);
}
