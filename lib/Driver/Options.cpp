//===- Options.cpp - The option table -------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GpuSafe/Driver/Options.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::gpusafe;
using interpreter::LaunchHints;
using interpreter::ReportKind;

llvm::Error OptionText::createError(const Twine &expected) const {
  return llvm::createStringError(name + " takes " + expected + ", not '" +
                                 text + "'");
}

//===----------------------------------------------------------------------===//
// Parsers of values
//===----------------------------------------------------------------------===//

static llvm::Error parseOptionValue(const OptionText &option, bool &value) {
  if (option.text != "true" && option.text != "false")
    return option.createError("true or false");
  value = option.text == "true";
  return llvm::Error::success();
}

template <std::unsigned_integral T>
static llvm::Error parseOptionValue(const OptionText &option, T &value) {
  StringRef digits = option.text;
  unsigned radix = digits.consume_front_insensitive("0x") ? 16 : 10;
  if (digits.getAsInteger(radix, value))
    return option.createError("an integer from 0 to " +
                              Twine(std::numeric_limits<T>::max()));
  return llvm::Error::success();
}

static llvm::Error parseOptionValue(const OptionText &option, double &value) {
  // The comparison is false for NaN.
  if (option.text.getAsDouble(value) || !(value >= 0))
    return option.createError("a number that is not negative");
  return llvm::Error::success();
}

static llvm::Error parseOptionValue(const OptionText &option,
                                    std::string &value) {
  value = option.text;
  return llvm::Error::success();
}

static llvm::Error parseOptionValue(const OptionText &option,
                                    interpreter::Dim3 &sizes) {
  sizes = {1, 1, 1};
  SmallVector<StringRef> fields;
  option.text.split(fields, ',');
  for (auto [axis, field] : llvm::enumerate(fields))
    if (axis >= sizes.size() || field.trim().getAsInteger(10, sizes[axis]) ||
        !sizes[axis])
      return option.createError(
          "one to three positive sizes, such as 256 or 16,16");
  return llvm::Error::success();
}

template <typename T>
static llvm::Error parseOptionValue(const OptionText &option,
                                    std::optional<T> &value) {
  return parseOptionValue(option, value.emplace());
}

static llvm::Error parseCompileTarget(const OptionText &option,
                                      DriverOptions &options) {
  return Target::parse(option.text).moveInto(options.compile.target);
}

static llvm::Error parseCheckTarget(const OptionText &option,
                                    DriverOptions &options) {
  llvm::Expected<Target> target = Target::parseGPU(option.text);
  if (!target)
    return target.takeError();
  options.check.setTarget(*target);
  return llvm::Error::success();
}

static llvm::Error parseRunTarget(const OptionText &option,
                                  DriverOptions &options) {
  if (llvm::Error error =
          Target::parse(option.text).moveInto(options.run.target))
    return error;
  if (!options.run.target->isGPU())
    return option.createError("a GPU, such as sm_90 or gfx942");
  return llvm::Error::success();
}

/// Reads values of the form `[KERNEL=]X,Y,Z`, which `repeatedValueSeparator`
/// separates.
static llvm::Error parseKernelBlockSizes(const OptionText &option,
                                         DriverOptions &options) {
  for (StringRef entry : llvm::split(option.text, repeatedValueSeparator)) {
    auto [name, sizes] = entry.rsplit('=');
    if (!entry.contains('='))
      std::swap(name, sizes);
    std::optional<Dimensions> block = parseDimensions(sizes);
    if (!block)
      return OptionText{option.name, entry}.createError(
          "[KERNEL=]X,Y,Z, with 1 to 1024 threads in all");
    options.compile.blockSizes[name.str()] = *block;
  }
  return llvm::Error::success();
}

static llvm::Error parseVariantBlockSize(const OptionText &option,
                                         DriverOptions &options) {
  if (!parseDimensions(option.text))
    return llvm::createStringError(blockSizeRule);
  return parseOptionValue(option, options.compile.variantBlockSize);
}

static llvm::Error parseFeatureList(const OptionText &option,
                                    DriverOptions &options) {
  for (StringRef feature : llvm::split(option.text, ','))
    if (!feature.empty() && !StringRef("+-").contains(feature.front()))
      return OptionText{option.name, feature}.createError(
          "features that start with + or -");
  return parseOptionValue(option, options.compile.features);
}

static llvm::Error parseOptLevel(const OptionText &option,
                                 DriverOptions &options) {
  unsigned &optLevel = options.compile.optLevel;
  if (option.text.getAsInteger(10, optLevel) || optLevel > 3)
    return option.createError("0, 1, 2 or 3");
  return llvm::Error::success();
}

/// The valid versions depend on the target, which must be parsed first.
static llvm::Error parsePtxVersionOption(const OptionText &option,
                                         DriverOptions &options) {
  if (option.text.empty())
    return llvm::Error::success();
  return options.compile.target.parsePtxVersion(option.text)
      .moveInto(options.compile.ptxVersion);
}

static llvm::Error parseLocationsFlag(const OptionText &option,
                                      DriverOptions &options) {
  bool printsLocations = false;
  llvm::Error error = parseOptionValue(option, printsLocations);
  options.compile.printing.enableDebugInfo(printsLocations);
  return error;
}

static llvm::Error parseBlockSizeOption(const OptionText &option,
                                        DriverOptions &options) {
  options.check.blockSize = parseDimensions(option.text);
  if (!options.check.blockSize)
    return llvm::createStringError(blockSizeRule);
  return llvm::Error::success();
}

//===----------------------------------------------------------------------===//
// Bindings of options to fields
//===----------------------------------------------------------------------===//

/// Returns the field that `member` selects in `options`.
template <typename Struct, typename T>
static T &getOptionField(DriverOptions &options, T Struct::*member) {
  auto structs = std::tie(options.compile, options.compile.instrumentation,
                          options.run, options.run.launch);
  return std::get<Struct &>(structs).*member;
}

template <typename T>
static OptionKind getOptionKind() {
  if constexpr (requires(T value) { value.has_value(); })
    return getOptionKind<typename T::value_type>();
  else if constexpr (std::is_same_v<T, bool>)
    return OptionKind::Flag;
  else if constexpr (std::is_integral_v<T>)
    return OptionKind::Integer;
  else if constexpr (std::is_floating_point_v<T>)
    return OptionKind::Float;
  else if constexpr (std::is_same_v<T, interpreter::Dim3>)
    return OptionKind::Dimensions;
  else
    return OptionKind::String;
}

/// Returns a parser that stores into `member`, whose type gives the syntax.
template <typename Struct, typename T>
static OptionParser bindField(T Struct::*member) {
  auto parse = [member](const OptionText &option, DriverOptions &options) {
    return parseOptionValue(option, getOptionField(options, member));
  };
  return {getOptionKind<T>(), parse};
}

/// As `bindField`, for a flag that `Struct` initializes to true.
template <typename Struct>
static OptionParser bindEnabledFlag(bool Struct::*member) {
  assert(Struct().*member && "expected a flag that is true by default");
  OptionParser parser = bindField(member);
  parser.isOnByDefault = true;
  return parser;
}

/// As `bindField`, for the path of a file.
template <typename Struct>
static OptionParser bindPath(std::string Struct::*member) {
  auto parse = [member](const OptionText &option, DriverOptions &options) {
    if (option.text.empty())
      return option.createError("the path of a file");
    return parseOptionValue(option, getOptionField(options, member));
  };
  return {OptionKind::Path, parse};
}

namespace {
template <typename Enum>
struct EnumChoice {
  Enum value;
  StringRef name;
  StringRef help;
};
} // namespace

template <typename Enum>
static llvm::Expected<Enum>
parseEnumChoice(const OptionText &option,
                const std::vector<EnumChoice<Enum>> &choices) {
  SmallVector<StringRef> names;
  for (const EnumChoice<Enum> &choice : choices) {
    if (choice.name == option.text)
      return choice.value;
    names.push_back(choice.name);
  }
  return option.createError("one of " + llvm::join(names, ", "));
}

/// Returns a parser that stores one of `choices` into `member`, or any number
/// of them if `member` is a vector.
template <typename Enum, typename Struct, typename T>
static OptionParser bindChoices(T Struct::*member,
                                const std::vector<EnumChoice<Enum>> &choices) {
  constexpr bool isList = std::is_same_v<T, SmallVector<Enum>>;
  auto parse = [=](const OptionText &option,
                   DriverOptions &options) -> llvm::Error {
    T &field = getOptionField(options, member);
    if constexpr (isList) {
      SmallVector<StringRef> names;
      llvm::SplitString(option.text, names, ",");
      for (StringRef name : names)
        if (llvm::Error error = parseEnumChoice({option.name, name}, choices)
                                    .moveInto(field.emplace_back()))
          return error;
      return llvm::Error::success();
    } else {
      return parseEnumChoice(option, choices).moveInto(field);
    }
  };
  OptionParser parser{isList ? OptionKind::ChoiceList : OptionKind::Choice,
                      parse};
  for (const EnumChoice<Enum> &choice : choices)
    parser.choices.push_back({choice.name, choice.help});
  return parser;
}

/// Returns the kinds of report after which the results of a run are defined.
static std::vector<EnumChoice<ReportKind>> getIgnorableReports() {
  auto createChoice = [](ReportKind kind, StringRef help) {
    return EnumChoice<ReportKind>{kind, getName(kind), help};
  };
  return {
      createChoice(ReportKind::PartialCollective,
                   "A collective that only some threads reach"),
      createChoice(ReportKind::InactiveLane, "A read from an inactive lane"),
      createChoice(ReportKind::Poison, "Poison in a store or a branch"),
      createChoice(ReportKind::Race, "A data race"),
      createChoice(ReportKind::Misaligned, "A misaligned access"),
      createChoice(ReportKind::AsyncHazard, "A missing wait or proxy fence"),
      createChoice(ReportKind::UnwrittenRead,
                   "A read of unwritten workgroup memory")};
}

//===----------------------------------------------------------------------===//
// The table
//===----------------------------------------------------------------------===//

/// The options are parsed in this order.
static std::vector<OptionInfo> createOptionTable() {
  using enum OptionScope;
  return {
      {.name = "target",
       .scopes = {Compile, Optimize},
       .help = "sm_*, gfx*, vulkan, dxil, host, or an LLVM CPU name",
       .parser = {OptionKind::String, parseCompileTarget},
       .valueName = "name",
       .isRequired = true},
      {.name = "emit",
       .scopes = {Compile},
       .help = "The output format",
       .parser = bindChoices<EmitKind>(
           &CompileOptions::emit,
           {{EmitKind::MLIR, "mlir", "The lowered LLVM dialect"},
            {EmitKind::LLVM, "llvm", "LLVM IR after optimisation"},
            {EmitKind::Assembly, "asm", "Assembly (the default)"},
            {EmitKind::Binary, "bin", "A cubin, hsaco or object file"}})},
      {.name = "opt-level",
       .scopes = {Compile, Optimize, Pipeline},
       .help = "The optimisation level, from 0 to 3 (the default)",
       .parser = {OptionKind::Integer, parseOptLevel},
       .valueName = "level",
       .commandLinePrefix = "O"},
      {.name = "ptx-version",
       .scopes = {Compile, Optimize},
       .help = "The PTX version; by default a sufficient one",
       .parser = {OptionKind::String, parsePtxVersionOption},
       .valueName = "X.Y"},
      {.name = "check",
       .scopes = {Compile, Optimize},
       .help = "Run the checker, whose errors stop the compilation",
       .parser = bindEnabledFlag(&CompileOptions::check)},
      {.name = "repair",
       .scopes = {Compile, Optimize},
       .help = "Predicate divergent branches so that all threads reach each "
               "collective",
       .parser = bindField(&CompileOptions::repair)},
      {.name = "fold-tails",
       .scopes = {Compile, Optimize, Pipeline},
       .help = "Vectorize loops with tail folding (from level 2)",
       .parser = bindEnabledFlag(&CompileOptions::foldTails)},
      {.name = "optimize-kernels",
       .scopes = {Compile, Pipeline},
       .help = "Optimize whole kernels across their threads (from level 2)",
       .parser = bindEnabledFlag(&CompileOptions::optimizeKernels)},
      {.name = "manifest",
       .scopes = {Compile},
       .help = "Describe the kernels as JSON, and allow launch variants",
       .parser = bindPath(&CompileOptions::manifestPath),
       .valueName = "file"},
      {.name = "block-size",
       .scopes = {Compile},
       .help = "The block size of one kernel, or of all that declare none",
       .parser = {OptionKind::Dimensions, parseKernelBlockSizes},
       .valueName = "[KERNEL=]X,Y,Z",
       .isRepeatable = true},
      {.name = "variant-block-size",
       .scopes = {Compile},
       .help = "The block size that launch variants assume for kernels that "
               "declare none",
       .parser = {OptionKind::Dimensions, parseVariantBlockSize},
       .valueName = "X,Y,Z",
       .isHidden = true},
      {.name = "features",
       .scopes = {Compile, Pipeline},
       .help = "LLVM target features, such as +wavefrontsize64",
       .parser = {OptionKind::String, parseFeatureList},
       .valueName = "list"},
      {.name = "index-bitwidth",
       .scopes = {Compile, Pipeline},
       .help = "The width of index; 0 takes it from the data layout",
       .parser = bindField(&CompileOptions::indexBitwidth),
       .valueName = "bits"},
      {.name = "kernel-bare-ptr-calling-convention",
       .scopes = {Compile, Pipeline},
       .help = "Pass each memref to device functions as one pointer",
       .parser = bindField(&CompileOptions::kernelBarePointers)},
      {.name = "host-bare-ptr-calling-convention",
       .scopes = {Compile, Pipeline},
       .help = "Pass each memref to host functions as one pointer",
       .parser = bindField(&CompileOptions::hostBarePointers)},
      {.name = "protect",
       .scopes = {Compile, Optimize, Pipeline},
       .help = "Keep LLVM from changing which threads execute a collective",
       .parser = bindEnabledFlag(&CompileOptions::protect),
       .isHidden = true},
      {.name = "thread-jumps",
       .scopes = {Compile, Pipeline},
       .help = "The branches for jump threading; by default the target chooses",
       .parser = bindChoices<JumpThreading>(
           &CompileOptions::threadJumps,
           {{JumpThreading::None, "none", "No branch"},
            {JumpThreading::Uniform, "uniform", "Uniform branches"},
            {JumpThreading::All, "all", "Every branch where it is legal"}}),
       .isHidden = true},
      {.name = "threads",
       .scopes = {Compile},
       .help = "The maximum number of threads; by default one for each core",
       .parser = bindField(&CompileOptions::threads),
       .valueName = "count"},
      {.name = "locations",
       .scopes = {Compile, Optimize},
       .help = "Print locations in MLIR output",
       .parser = {OptionKind::Flag, parseLocationsFlag}},
      {.name = "remarks",
       .scopes = {Compile, Optimize},
       .help = "Report each applied and each missed transformation",
       .parser = bindField(&CompileOptions::remarks)},
      {.name = "print-after-all",
       .scopes = {Compile, Optimize},
       .help = "Print the IR to standard error after each MLIR and LLVM pass",
       .parser = bindField(&InstrumentationOptions::printAfterAll)},
      {.name = "verify-each",
       .scopes = {Compile, Optimize},
       .help = "Verify the IR after each MLIR and LLVM pass",
       .parser = bindField(&InstrumentationOptions::verifyEach)},
      {.name = "llvm-passes",
       .scopes = {Compile},
       .help = "Run only this LLVM pass pipeline, from LLVM IR to LLVM IR",
       .parser = bindField(&CompileOptions::llvmPasses),
       .valueName = "pipeline",
       .isHidden = true},

      {.name = "target",
       .scopes = {Check},
       .help = "sm_*, gfx*, vulkan or dxil; by default that of the IR",
       .parser = {OptionKind::String, parseCheckTarget},
       .valueName = "name"},
      {.name = "block-size",
       .scopes = {Check},
       .help = "The block size of kernels that declare none",
       .parser = {OptionKind::Dimensions, parseBlockSizeOption},
       .valueName = "X,Y,Z"},

      {.name = "kernel",
       .scopes = {Run},
       .help = "The kernel or the host function, if there are several",
       .parser = bindField(&RunOptions::kernel),
       .valueName = "name"},
      {.name = "grid",
       .scopes = {Run},
       .help = "The number of blocks",
       .parser = bindField(&LaunchHints::grid),
       .valueName = "X[,Y,Z]"},
      {.name = "block",
       .scopes = {Run},
       .help = "The number of threads in a block",
       .parser = bindField(&LaunchHints::block),
       .valueName = "X[,Y,Z]"},
      {.name = "cluster",
       .scopes = {Run},
       .help = "The number of blocks in a cluster",
       .parser = bindField(&LaunchHints::cluster),
       .valueName = "X[,Y,Z]"},
      {.name = "target",
       .scopes = {Run},
       .help = "The sm_* or gfx* chip to model; by default that of the IR",
       .parser = {OptionKind::String, parseRunTarget},
       .valueName = "name"},
      {.name = "subgroup-size",
       .scopes = {Run},
       .help = "4 to 64; by default the target's, or else 32",
       .parser = bindField(&LaunchHints::subgroupSize),
       .valueName = "lanes"},
      {.name = "shared-bytes",
       .scopes = {Run},
       .help = "The size of dynamic workgroup memory",
       .parser = bindField(&LaunchHints::sharedBytes),
       .valueName = "size"},
      {.name = "max-steps",
       .scopes = {Run},
       .help = "The maximum number of instructions that a block may execute",
       .parser = bindField(&RunOptions::stepLimit),
       .valueName = "count"},
      {.name = "meet-early",
       .scopes = {Run},
       .help = "Reconverge as early as possible where reconvergence is "
               "unspecified",
       .parser = bindField(&RunOptions::meetEarly)},
      {.name = "ignore",
       .scopes = {Run},
       .help = "The kinds of fault not to report",
       .parser = bindChoices(&RunOptions::ignored, getIgnorableReports())},
      {.name = "tolerance",
       .scopes = {Run},
       .help = "The tolerance for floats when two versions are compared",
       .parser = bindField(&RunOptions::tolerance),
       .valueName = "fraction"},
      {.name = "against-compiled",
       .scopes = {Run},
       .help = "Compile for the target, run the final code too, and compare",
       .parser = bindField(&RunOptions::againstCompiled)},
      {.name = "profile",
       .scopes = {Run},
       .help = "Write the event counts of the last version as JSON",
       .parser = bindPath(&RunOptions::profilePath),
       .valueName = "file"},
  };
}

SmallVector<const OptionInfo *> gpusafe::getOptions(OptionScope scope) {
  static const std::vector<OptionInfo> table = createOptionTable();
  SmallVector<const OptionInfo *> options;
  for (const OptionInfo &option : table)
    if (llvm::is_contained(option.scopes, scope))
      options.push_back(&option);
  return options;
}

static std::string getCommandLineName(const OptionInfo &option) {
  if (option.commandLinePrefix.empty())
    return ("--" + option.name).str();
  return ("-" + option.commandLinePrefix).str();
}

llvm::Expected<DriverOptions> gpusafe::parseOptions(OptionScope scope,
                                                    const OptionValues &values,
                                                    bool isCommandLine) {
  SmallVector<const OptionInfo *> knownOptions = getOptions(scope);
  for (StringRef name : llvm::make_first_range(values)) {
    auto hasName = [&](const OptionInfo *option) {
      return option->name == name;
    };
    if (llvm::none_of(knownOptions, hasName))
      return llvm::createStringError("this action has no option '" + name +
                                     "'");
  }

  DriverOptions options;
  if (scope == OptionScope::Optimize)
    options.compile.emit = EmitKind::Upstream;
  for (const OptionInfo *option : knownOptions) {
    auto value = values.find(option->name);
    if (value == values.end()) {
      if (option->isRequired)
        return llvm::createStringError("the option '" + option->name +
                                       "' is required: " + option->help);
      continue;
    }
    OptionText text{isCommandLine ? getCommandLineName(*option)
                                  : option->name.str(),
                    value->second};
    if (llvm::Error error = option->parser.parse(text, options))
      return error;
  }
  return options;
}

LoweringOptions gpusafe::getLoweringOptions(const CompileOptions &options) {
  LoweringOptions lowering;
  lowering.optLevel = options.optLevel;
  lowering.foldTails = options.foldTails;
  lowering.protect = options.protect;
  lowering.threadJumps = options.threadJumps;
  lowering.optimizeKernels = options.optimizeKernels;
  lowering.variantBlockSize = options.variantBlockSize;
  lowering.features = options.features;
  lowering.indexBitwidth = options.indexBitwidth;
  lowering.kernelBarePointers = options.kernelBarePointers;
  lowering.hostBarePointers = options.hostBarePointers;
  return lowering;
}
