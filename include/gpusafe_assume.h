//===- gpusafe_assume.h - Assumptions in CUDA, HIP and OpenCL ---*- C -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// `GPUSAFE_ASSUME_UNIFORM(workgroup, n)` asserts that the variable `n`, a
// 32-bit integer, has one value in all threads of the scope that execute the
// statement together. The scopes are subgroup, workgroup, cluster and grid. It
// expands to an assembly comment, so any compiler accepts it and it adds no
// instruction. The comment names the register, so that it also has its effect
// in a PTX file.

#ifndef GPUSAFE_ASSUME_H
#define GPUSAFE_ASSUME_H

#if defined(__AMDGCN__)
#define GPUSAFE_REGISTER "+v"
#else
#define GPUSAFE_REGISTER "+r"
#endif

#define GPUSAFE_ASSUME_UNIFORM(scope, variable)                                \
  __asm__ volatile("/* gpusafe.assume_uniform " #scope " %0 */"                \
                   : GPUSAFE_REGISTER(variable))

#endif // GPUSAFE_ASSUME_H
