//===- Report.cpp - Findings as diagnostics, JSON and SARIF ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Check/Report.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::gpusafe;
using llvm::json::Array;
using llvm::json::Object;

/// The name and description of each rule, indexed by `Finding::Rule`.
static constexpr std::pair<StringLiteral, StringLiteral> ruleDescriptions[] = {
    {"divergent-collective",
     "Only some of the threads that a collective requires reach it."},
    {"nonuniform-index", "The index of a shader's resource is divergent and is "
                         "not marked nonuniform."},
    {"early-exit",
     "Threads that fail a bounds check exit before a collective."},
    {"unproven", "It cannot be proved that all participants reach a "
                 "collective, or that a resource index is uniform."}};

StringRef Finding::getRuleName(Rule rule) {
  return ruleDescriptions[rule].first;
}

static StringRef getSeverity(const Finding &finding, const Report &report) {
  return finding.isError(report.warningsAreErrors) ? "error" : "warning";
}

LogicalResult gpusafe::emitFindings(ArrayRef<Finding> findings,
                                    MLIRContext *context,
                                    bool warningsAreErrors) {
  auto toLocation = [&](const SourcePlace &location) -> Location {
    if (location.file.empty())
      return UnknownLoc::get(context);
    return FileLineColLoc::get(context, location.file, location.line,
                               location.column);
  };
  bool hasError = false;
  for (const Finding &finding : findings) {
    bool isError = finding.isError(warningsAreErrors);
    hasError |= isError;
    InFlightDiagnostic diagnostic =
        isError ? emitError(toLocation(finding.collective))
                : emitWarning(toLocation(finding.collective));
    diagnostic << finding.message << " [" << finding.getRuleName() << "]";
    for (const Finding::Note &note : finding.notes)
      diagnostic.attachNote(toLocation(note.place)) << note.message;
  }
  return failure(hasError);
}

/// Replaces invalid UTF-8 in `bytes`. Paths and symbols may contain any bytes,
/// but JSON must be Unicode.
static std::string toUTF8(StringRef bytes) {
  return llvm::json::isUTF8(bytes) ? bytes.str() : llvm::json::fixUTF8(bytes);
}

template <typename Range, typename Convert>
static Array toArray(const Range &range, Convert convert) {
  Array array;
  for (const auto &element : range)
    array.push_back(convert(element));
  return array;
}

static void writeDocument(Object document, raw_ostream &out) {
  llvm::json::OStream(out, /*IndentSize=*/2).value(std::move(document));
  out << '\n';
}

static Object toJSON(const SourcePlace &location) {
  return Object{{"file", toUTF8(location.file)},
                {"line", location.line},
                {"column", location.column}};
}

void gpusafe::writeJSON(const Report &report, raw_ostream &out) {
  auto convertKernel = [](const CheckResult::Kernel &kernel) {
    return Object{{"name", toUTF8(kernel.name)},
                  {"collectives", kernel.collectives}};
  };
  auto convertFile = [&](const Report::File &file) {
    return Object{{"path", toUTF8(file.path)},
                  {"kernels", toArray(file.kernels, convertKernel)}};
  };
  auto convertNote = [](const Finding::Note &note) {
    constexpr StringLiteral kinds[] = {"call", "branch", "source", "cure"};
    return Object{{"kind", kinds[note.kind]},
                  {"location", toJSON(note.place)},
                  {"message", toUTF8(note.message)}};
  };
  auto convertFinding = [&](const Finding &finding) {
    return Object{{"rule", finding.getRuleName()},
                  {"severity", getSeverity(finding, report)},
                  {"message", finding.message},
                  {"location", toJSON(finding.collective)},
                  {"branch", toJSON(finding.branch)},
                  {"kernels", toArray(finding.kernels, toUTF8)},
                  {"notes", toArray(finding.notes, convertNote)}};
  };
  writeDocument(Object{{"files", toArray(report.files, convertFile)},
                       {"findings", toArray(report.findings, convertFinding)},
                       {"unread", toArray(report.unread, toUTF8)}},
                out);
}

static std::string toURI(StringRef path) {
  std::string uri = path.starts_with("/") ? "file://" : "";
  for (char byte : path)
    if (llvm::isAlnum(byte) || StringRef("/-._~").contains(byte))
      uri += byte;
    else
      uri += "%" + llvm::toHex(StringRef(&byte, 1));
  return uri;
}

static Object toMessage(StringRef text) {
  return Object{{"text", toUTF8(text)}};
}

/// Omits a line or column of 0, which SARIF does not allow.
static Object toSARIF(const SourcePlace &location) {
  if (location.file.empty())
    return {};
  Object physical{{"artifactLocation", Object{{"uri", toURI(location.file)}}}},
      region{{"startLine", location.line}};
  if (location.column)
    region["startColumn"] = location.column;
  if (location.line)
    physical["region"] = std::move(region);
  return Object{{"physicalLocation", std::move(physical)}};
}

void gpusafe::writeSARIF(const Report &report, raw_ostream &out) {
  auto convertRule = [](const auto &rule) {
    return Object{{"id", rule.first},
                  {"shortDescription", toMessage(rule.second)}};
  };
  auto convertFinding = [&](const Finding &finding) {
    Array related;
    for (const Finding::Note &note : finding.notes) {
      Object location = toSARIF(note.place);
      location["id"] = related.size();
      location["message"] = toMessage(note.message);
      related.push_back(std::move(location));
    }
    return Object{
        {"ruleId", finding.getRuleName()},
        {"ruleIndex", int(finding.rule)},
        {"level", getSeverity(finding, report)},
        {"message", toMessage(finding.message)},
        {"locations", Array{toSARIF(finding.collective)}},
        {"relatedLocations", std::move(related)},
        {"properties", Object{{"kernels", toArray(finding.kernels, toUTF8)}}}};
  };
  auto convertUnreadFile = [](StringRef path) {
    return Object{{"level", "error"},
                  {"message", toMessage("this file could not be read")},
                  {"locations", Array{toSARIF({path.str()})}}};
  };
  Object driver{{"name", "GpuSafe"},
                {"version", GPUSAFE_VERSION},
                {"rules", toArray(ruleDescriptions, convertRule)}};
  Object invocation{{"executionSuccessful", report.unread.empty()},
                    {"toolExecutionNotifications",
                     toArray(report.unread, convertUnreadFile)}};
  Object run{{"tool", Object{{"driver", std::move(driver)}}},
             {"invocations", Array{std::move(invocation)}},
             {"results", toArray(report.findings, convertFinding)}};
  writeDocument(
      Object{{"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/"
                         "errata01/os/schemas/sarif-schema-2.1.0.json"},
             {"version", "2.1.0"},
             {"runs", Array{std::move(run)}}},
      out);
}
