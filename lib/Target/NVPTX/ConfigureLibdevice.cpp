//===- ConfigureLibdevice.cpp - Makes libdevice's sqrtf exact -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// libdevice asks `__nvvm_reflect` whether square roots are correctly rounded,
// and LLVM's NVVMReflect answers no. This pass answers yes within __nv_sqrtf:
//
//   %isPrecise = call i32 @__nvvm_reflect(ptr @"__CUDA_PREC_SQRT")  ->  1
//
// The functions that are not exact anyway, such as __nv_asinf, keep the shorter
// approximation.

#include "NVPTXPasses.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"

using namespace llvm;
namespace nvptx = mlir::gpusafe::nvptx;

static bool isPreciseSqrtQuery(const CallInst &call) {
  StringRef query;
  return call.getFunction()->getName() == "__nv_sqrtf" &&
         call.arg_size() == 1 &&
         getConstantStringInfo(call.getArgOperand(0), query) &&
         query == "__CUDA_PREC_SQRT";
}

// WORKAROUND(nvvm-approximate-sqrt, unreported): __nv_sqrtf becomes
// `sqrt.approx.f32`.
bool nvptx::ConfigureLibdevicePass::rewrite(Module &module) {
  bool changed = false;
  for (StringRef name : {"__nvvm_reflect", "llvm.nvvm.reflect"}) {
    Function *reflect = module.getFunction(name);
    if (!reflect || !reflect->getReturnType()->isIntegerTy())
      continue;
    for (User *user : make_early_inc_range(reflect->users())) {
      auto *call = dyn_cast<CallInst>(user);
      if (!call || call->getCalledFunction() != reflect ||
          !isPreciseSqrtQuery(*call))
        continue;
      replaceAndErase(*call, ConstantInt::get(call->getType(), 1));
      changed = true;
    }
  }
  return changed;
}
