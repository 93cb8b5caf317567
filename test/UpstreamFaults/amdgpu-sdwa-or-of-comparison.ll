; The SDWA peephole crashes on the `or` of a ballot and an SDWA result.

; RUN: not --crash llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1030 %s -o %t.s

define i32 @merge_ballot(i32 %a, i32 %b) {
  %x = lshr i32 %a, 16
  %y = lshr i32 %b, 16
  %s = add i32 %x, %y
  %c = icmp eq i32 %x, %y
  %m = call i32 @llvm.amdgcn.ballot.i32(i1 %c)
  %r = or i32 %m, %s
  ret i32 %r
}
