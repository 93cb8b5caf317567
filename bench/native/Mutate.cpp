//===- Mutate.cpp - Seeds one fault in each copy of a kernel --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Writes the mutants to a directory, and describes each in a line of JSON. A
// mutant depends only on the kernel, the seed and its own number.

#include "Sites.h"

#include "GpuSafe/Support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Internalize.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <random>

using namespace llvm;

static cl::opt<std::string> input(cl::Positional, cl::Required,
                                  cl::desc("FILE"));
static cl::list<std::string> kernels(cl::Positional, cl::OneOrMore,
                                     cl::desc("KERNEL..."));
static cl::opt<std::string> directory("o", cl::Required,
                                      cl::value_desc("directory"));
static cl::opt<unsigned> seed("seed");
static cl::opt<unsigned> perKernel("per-kernel", cl::init(1));

/// The source line of what a mutation adds, by which to know its finding.
constexpr unsigned addedLine = 999999;

namespace {
enum class Shape { If, Else, While, DoWhile, Return, Switch };
enum class Origin { Thread, Lane, GlobalId, Load, Atomic };

struct Mutation {
  CallInst *site;
  Shape shape;
  Origin origin;
  /// The origin is tested modulo 2 or 3, so no three neighbouring lanes agree.
  unsigned modulus;
};
} // namespace

static const std::vector<StringRef> shapeNames = {
    "if", "else", "while", "do-while", "return", "switch"};
static const std::vector<StringRef> originNames = {
    "thread id", "lane id", "global id", "load", "atomic"};

static Value *createOrigin(IRBuilder<> &b, Origin origin) {
  Module &module = *b.GetInsertBlock()->getModule();
  // Triton gives no triple for NVIDIA.
  bool isAMD = module.getTargetTriple().isAMDGCN();
  auto read = [&](Intrinsic::ID amd, Intrinsic::ID nvidia) {
    return b.CreateIntrinsic(isAMD ? amd : nvidia, {});
  };
  auto thread = [&] {
    return read(Intrinsic::amdgcn_workitem_id_x,
                Intrinsic::nvvm_read_ptx_sreg_tid_x);
  };
  auto data = [&] {
    return new GlobalVariable(module, ArrayType::get(b.getInt32Ty(), 1024),
                              /*isConstant=*/false,
                              GlobalValue::ExternalLinkage, nullptr,
                              "mutation_data", nullptr,
                              GlobalValue::NotThreadLocal, /*AddressSpace=*/1);
  };
  switch (origin) {
  case Origin::Thread:
    return thread();
  case Origin::Lane:
    if (!isAMD)
      return b.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {});
    return b.CreateIntrinsic(
        Intrinsic::amdgcn_mbcnt_hi,
        {b.getInt32(~0u), b.CreateIntrinsic(Intrinsic::amdgcn_mbcnt_lo,
                                            {b.getInt32(~0u), b.getInt32(0)})});
  case Origin::GlobalId: {
    Value *start = b.CreateMul(read(Intrinsic::amdgcn_workgroup_id_x,
                                    Intrinsic::nvvm_read_ptx_sreg_ctaid_x),
                               b.getInt32(1024));
    return b.CreateAdd(start, thread());
  }
  case Origin::Load:
    return b.CreateLoad(b.getInt32Ty(),
                        b.CreateGEP(b.getInt32Ty(), data(), thread()));
  case Origin::Atomic:
    return b.CreateAtomicRMW(AtomicRMWInst::Add, data(), b.getInt32(1),
                             Align(4), AtomicOrdering::Monotonic);
  }
  llvm_unreachable("unknown origin");
}

/// Gives the site a block of its own, and makes `key` decide whether a thread
/// enters it, or how often.
static void applyMutation(const Mutation &mutation) {
  CallInst *site = mutation.site;
  BasicBlock *head = site->getParent();
  Function *function = head->getParent();
  BasicBlock *body = head->splitBasicBlock(site, "mutation.body");
  BasicBlock *tail =
      body->splitBasicBlock(site->getNextNode(), "mutation.tail");
  head->getTerminator()->eraseFromParent();

  IRBuilder<> b(head);
  DebugLoc location;
  if (DISubprogram *scope = function->getSubprogram())
    location = DILocation::get(b.getContext(), addedLine, 1, scope);
  b.SetCurrentDebugLocation(location);
  auto addBlock = [&] {
    return BasicBlock::Create(b.getContext(), "mutation", function, tail);
  };
  Value *key = b.CreateURem(createOrigin(b, mutation.origin),
                            b.getInt32(mutation.modulus));

  switch (mutation.shape) {
  case Shape::If:
    b.CreateCondBr(b.CreateIsNull(key), body, tail);
    break;
  case Shape::Else: {
    BasicBlock *then = addBlock();
    b.CreateCondBr(b.CreateIsNull(key), then, body);
    b.SetInsertPoint(then);
    b.CreateBr(tail);
    break;
  }
  case Shape::Return: {
    BasicBlock *exit = addBlock();
    b.CreateCondBr(b.CreateIsNull(key), exit, body);
    b.SetInsertPoint(exit);
    Type *type = function->getReturnType();
    b.CreateRet(type->isVoidTy() ? nullptr : Constant::getNullValue(type));
    break;
  }
  case Shape::Switch:
    b.CreateSwitch(key, tail)->addCase(b.getInt32(1), body);
    break;
  case Shape::While:
  case Shape::DoWhile: {
    BasicBlock *header = addBlock();
    b.CreateBr(header);
    b.SetInsertPoint(header);
    PHINode *trip = b.CreatePHI(b.getInt32Ty(), 2);
    trip->addIncoming(b.getInt32(0), head);
    trip->addIncoming(b.CreateAdd(trip, b.getInt32(1)), body);
    Value *isContinuing = b.CreateICmpULT(trip, key);
    body->getTerminator()->eraseFromParent();
    bool testsFirst = mutation.shape == Shape::While;
    b.SetInsertPoint(testsFirst ? header : body);
    b.CreateCondBr(isContinuing, testsFirst ? body : header, tail);
    b.SetInsertPoint(testsFirst ? body : header);
    b.CreateBr(testsFirst ? header : body);
    break;
  }
  }

  if (site->use_empty() || tail->getSinglePredecessor() == body)
    return;
  PHINode *result = PHINode::Create(site->getType(), 2, "", tail->begin());
  site->replaceAllUsesWith(result);
  Value *skipped = Constant::getNullValue(site->getType());
  for (BasicBlock *from : predecessors(tail))
    result->addIncoming(from == body ? site : skipped, from);
}

/// A copy of `module` with only what the kernel needs.
static std::unique_ptr<Module> extractKernel(const Module &module,
                                             StringRef kernel) {
  std::unique_ptr<Module> copy = CloneModule(module);
  // These globals would keep the other kernels alive.
  for (StringRef list : {"llvm.used", "llvm.compiler.used"})
    if (GlobalVariable *used = copy->getGlobalVariable(list))
      used->eraseFromParent();
  internalizeModule(*copy, [&](const GlobalValue &global) {
    return global.getName() == kernel;
  });
  ModuleAnalysisManager analyses;
  GlobalDCEPass().run(*copy, analyses);
  return copy;
}

/// Writes nothing if the kernel has no site.
static Error writeMutant(const Module &kernel, StringRef name, unsigned number,
                         const std::string &path) {
  std::unique_ptr<Module> mutant = CloneModule(kernel);
  bench::Sites sites = bench::findSites(*mutant);
  if (sites.empty())
    return Error::success();
  std::mt19937_64 random(
      xxh3_64bits(formatv("{} {} {}", name, seed.getValue(), number).str()));
  // The kind comes first, so that a thousand shuffles do not hide one barrier.
  auto &[kind, calls] = *std::next(sites.begin(), random() % sites.size());
  CallInst *site = calls[random() % calls.size()];
  size_t shape = random() % shapeNames.size();
  size_t origin = random() % originNames.size();
  applyMutation(
      {site, Shape(shape), Origin(origin), unsigned(2 + random() % 2)});

  std::string text;
  raw_string_ostream stream(text);
  if (verifyModule(*mutant, &stream))
    return createStringError("a mutant of " + name + " is invalid: " + text);
  stream << *mutant;
  if (Error error = mlir::gpusafe::writeOutput(path, text))
    return error;
  json::Object description{{"path", path},
                           {"kernel", name},
                           {"collective", kind},
                           {"shape", shapeNames[shape]},
                           {"origin", originNames[origin]}};
  if (site->getFunction()->getSubprogram())
    description["line"] = addedLine;
  outs() << json::Value(std::move(description)) << '\n';
  return Error::success();
}

static Error writeMutants(const Module &module) {
  for (auto [index, name] : enumerate(kernels)) {
    if (!module.getFunction(name))
      return createStringError(input + " has no kernel " + name);
    std::unique_ptr<Module> kernel = extractKernel(module, name);
    for (unsigned number : seq(perKernel.getValue())) {
      std::string path =
          formatv("{}/{}-{}.ll", directory.getValue(), index, number);
      if (Error error = writeMutant(*kernel, name, number, path))
        return error;
    }
  }
  return Error::success();
}

int main(int argc, char **argv) {
  cl::ParseCommandLineOptions(argc, argv, "Seeds faults in LLVM IR kernels\n");
  LLVMContext context;
  SMDiagnostic diagnostic;
  std::unique_ptr<Module> module = parseIRFile(input, diagnostic, context);
  if (!module) {
    diagnostic.print(nullptr, errs());
    return mlir::gpusafe::badInputStatus;
  }
  return mlir::gpusafe::reportError("gpusafe-mutate", writeMutants(*module));
}
