; The `or` of a ballot and a sum of half words compiles on a chip with SDWA.

; RUN: gpusafe compile %s --target gfx1030 | %evaluate-gcn - merge_ballot 0x10000 0x20000 | grep v0=0x00000003

define i32 @merge_ballot(i32 %a, i32 %b) {
  %x = lshr i32 %a, 16
  %y = lshr i32 %b, 16
  %s = add i32 %x, %y
  %c = icmp eq i32 %x, %y
  %m = call i32 @llvm.amdgcn.ballot.i32(i1 %c)
  %r = or i32 %m, %s
  ret i32 %r
}
