//===- Main.h - The entry points of the commands --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The Python package has both commands in its one library, so that it holds one
// copy of LLVM.

#ifndef GPUSAFE_TOOLS_MAIN_H
#define GPUSAFE_TOOLS_MAIN_H

#ifdef __cplusplus
extern "C" {
#endif

int gpusafeMain(int argc, char **argv);
int gpusafeOptMain(int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif // GPUSAFE_TOOLS_MAIN_H
