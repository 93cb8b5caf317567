; A block that branches to both entries of its cycle passes its value to each.

; RUN: %python %S/Inputs/compare_values.py %s --chips gfx942 gfx1100 --input-count 0

define i32 @count(i32 %start) {
  ; INPUT: 0
  ; INPUT: 1
entry:
  %starts_at_first = trunc i32 %start to i1
  br i1 %starts_at_first, label %first, label %second
first:
  %a = phi i32 [1, %entry], [%next, %choice]
  %a_next = add i32 %a, 10
  br label %choice
second:
  %b = phi i32 [2, %entry], [%next, %choice]
  %b_next = add i32 %b, 100
  %done = icmp ugt i32 %b_next, 300
  br i1 %done, label %exit, label %choice
choice:
  %value = phi i32 [%a_next, %first], [%b_next, %second]
  %next = add i32 %value, 1
  %odd = trunc i32 %next to i1
  br i1 %odd, label %first, label %second
exit:
  ret i32 %b_next
}
