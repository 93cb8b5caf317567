//===- Main.c - The main function of each command -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Main.h"

int main(int argc, char **argv) { return GPUSAFE_MAIN(argc, argv); }
