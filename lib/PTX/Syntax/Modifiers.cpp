//===- Modifiers.cpp - The modifiers of PTX instructions ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Lists the words that may follow an opcode, so that a misspelt or newer
// instruction such as `cp.asnyc` is refused, and is not taken for another of
// its family. Which combinations are valid is left to the users of the tree.

#include "Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir::gpusafe;
using namespace mlir::gpusafe::ptx;

static llvm::StringSet<> createModifierSet() {
  constexpr StringRef words =
      // Types and vector lengths.
      "b1 b2 b4 b8 b16 b16x2 b32 b64 b128 b1024 b4x16_p64 b6x16_p32 b8x16 "
      "bf16 bf16x2 e2m1 e2m1p4x4 e2m1x2 e2m1x4 e2m3 e2m3x2 e2m3x4 e3m2 e3m2x2 "
      "e3m2x4 e4m3 e4m3x2 e4m3x4 e5m2 e5m2x2 e5m2x4 f16 f16x2 f32 f32x2 f64 "
      "pred s2 s2f6x2 s4 s8 s8x4 s16 s16x2 s32 s64 tf32 u2 u4 u8 u8x4 u16 "
      "u16x2 u32 u64 ue4m3 ue5m3 ue5m3x2 ue8m0 ue8m0x2 ue8m0x4 v2 v4 v8 "
      // Arithmetic and rounding.
      "NaN abs approx b4e cc clamp ecl ecr f4e ftz full hi l lo noftz oob "
      "pack po pzo r rc8 rc16 relu rm rmi rn rna rni rp rpi rs rz rzi sat "
      "satfinite scaled shiftamt shr7 shr15 wide wrap xorsign "
      // Comparisons and classes of floats.
      "eq equ finite ge geu gt gtu hs infinite le leu ls lt ltu nan ne neu "
      "normal notanumber num number subnormal "
      // State spaces, scopes, orderings and caches.
      "L1 L2 acq_rel acquire alias ca cg cluster const cs cta cv cvt "
      "fractional generic gl global gpu ld ld_reduce local lu mmio nc param "
      "proxy range relaxed release sc shared st sys to unified volatile wb "
      "weak wt mbarrier_init op_restrict sync_restrict "
      // Reductions.
      "add acc and cas dec exch inc max min or popc red reduce xor "
      // Collectives and control flow.
      "aligned all any arrive ballot bfly down idx launch_dependents mask "
      "none sync uni up wait warp get_first_ctaid is_canceled query_cancel "
      "try_cancel "
      // Asynchronous operations.
      "arrive_drop async bulk bulk_group check_layout commit_group "
      "complete_tx counted cp cp_mask expect_tx fabric ignore_oob im2col "
      "im2col_no_offs init inval layout mbarrier multicast multimem "
      "noComplete noinc override parity pending_count phase_type prefetch "
      "read submit tensor test_wait tile tiled try_atom try_get try_pullred "
      "try_put try_red try_wait valid_addr wait_all wait_group "
      // Tensor maps.
      "base box_dim cp_fenceproxy element_stride elemtype fill_mode "
      "global_address global_dim global_stride interleave_layout rank replace "
      "swizzle_atomicity swizzle_mode tensormap "
      // Matrices and tensor memory.
      "a alloc ashift b block16 block32 block_scale c col collector commit "
      "cta_group d dealloc decompress exclusive fence kind load mma mma_async "
      "relinquish_alloc_permit row scale_vec shift sp spcompress store trans "
      "unpack warpx2 warpx4 ws "
      // Textures and surfaces.
      "1d 2d 2dms 3d 4d 5d a1d a2d a2dms acube addr_mode_0 addr_mode_1 "
      "addr_mode_2 array_size channel_data_type channel_order cube depth "
      "filter_mode force_unnormalized_coords g grad height level "
      "memory_layout normalized_coords num_mipmap_levels num_samples p "
      "samplerref surfref texref trap width zero";
  return llvm::StringSet<>(llvm::from_range, llvm::split(words, ' '));
}

/// Returns whether `modifier` is a shape or a count, such as "m16n8k16",
/// "16x64b" or "x4".
static bool isShapeModifier(StringRef modifier) {
  std::string pattern;
  for (char character : modifier)
    if (!llvm::isDigit(character))
      pattern.push_back(character);
    else if (!pattern.ends_with('#'))
      pattern.push_back('#');
  return llvm::is_contained({"m#n#", "m#n#k#", "#x#b", "#x#bx#", "x#"},
                            pattern);
}

bool ptx::isKnownModifier(StringRef modifier) {
  static const llvm::StringSet<> modifiers = createModifierSet();
  return modifiers.contains(modifier.split("::").first) ||
         isShapeModifier(modifier);
}
