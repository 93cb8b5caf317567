foreach(directory IR Transforms Check Repair Conversion reference)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${directory})
endforeach()

set(LLVM_TARGET_DEFINITIONS IR/GpuSafeOps.td)
mlir_tablegen(IR/GpuSafeDialect.h.inc -gen-dialect-decls -dialect=gpusafe)
mlir_tablegen(IR/GpuSafeDialect.cpp.inc -gen-dialect-defs -dialect=gpusafe)
mlir_tablegen(IR/GpuSafeOps.h.inc -gen-op-decls)
mlir_tablegen(IR/GpuSafeOps.cpp.inc -gen-op-defs)
mlir_tablegen(reference/ops.md -gen-op-doc -dialect=gpusafe)

set(LLVM_TARGET_DEFINITIONS IR/GpuSafeBase.td)
mlir_tablegen(IR/GpuSafeEnums.h.inc -gen-enum-decls)
mlir_tablegen(IR/GpuSafeEnums.cpp.inc -gen-enum-defs)
mlir_tablegen(IR/GpuSafeAttrs.h.inc -gen-attrdef-decls -attrdefs-dialect=gpusafe)
mlir_tablegen(IR/GpuSafeAttrs.cpp.inc -gen-attrdef-defs -attrdefs-dialect=gpusafe)

set(LLVM_TARGET_DEFINITIONS IR/LaneBehavior.td)
mlir_tablegen(IR/LaneBehavior.h.inc -gen-op-interface-decls)
mlir_tablegen(IR/LaneBehavior.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS Transforms/Passes.td)
mlir_tablegen(Transforms/Passes.h.inc -gen-pass-decls -name GpuSafeTransforms)
mlir_tablegen(reference/transforms.md -gen-pass-doc)

set(LLVM_TARGET_DEFINITIONS Transforms/KernelPasses.td)
mlir_tablegen(Transforms/KernelPasses.h.inc -gen-pass-decls -name GpuSafeKernel)
mlir_tablegen(reference/kernels.md -gen-pass-doc)

set(LLVM_TARGET_DEFINITIONS Check/Passes.td)
mlir_tablegen(Check/Passes.h.inc -gen-pass-decls -name GpuSafeCheck)
mlir_tablegen(reference/check.md -gen-pass-doc)

set(LLVM_TARGET_DEFINITIONS Repair/Passes.td)
mlir_tablegen(Repair/Passes.h.inc -gen-pass-decls -name GpuSafeRepair)
mlir_tablegen(reference/repair.md -gen-pass-doc)

set(LLVM_TARGET_DEFINITIONS Conversion/Passes.td)
mlir_tablegen(Conversion/Passes.h.inc -gen-pass-decls -name GpuSafeConversion)
mlir_tablegen(reference/conversions.md -gen-pass-doc)

add_public_tablegen_target(GpuSafeIncGen)

# Refreshes the copy in docs/, which a test compares with the generated one.
add_custom_target(reference
  COMMAND ${CMAKE_COMMAND} -E copy reference/ops.md reference/transforms.md
    reference/kernels.md reference/check.md reference/repair.md
    reference/conversions.md ${PROJECT_SOURCE_DIR}/docs/reference
  DEPENDS GpuSafeIncGen)
