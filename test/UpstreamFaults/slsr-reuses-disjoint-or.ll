; StraightLineStrengthReduce needs `x + y` as the distance between two addresses, and takes a
; speculated `or disjoint` for it, although x and y have a bit in common.

; RUN: %check-memory %s --stock opt --run sm_80:3

; MEMORY: read_two_elements u64 [3, 3, 8, 0, 0, 0, 0, 0, 11, 12, 13, 14, 15, 16, 17] -> u64 [0, 11, 17]
define void @read_two_elements(ptr %p) {
  %y_address = getelementptr i8, ptr %p, i64 8
  %start_address = getelementptr i8, ptr %p, i64 16
  %x = load i64, ptr %p
  %y = load i64, ptr %y_address
  %start = load i64, ptr %start_address
  %merged = or disjoint i64 %x, %y
  %speculated = mul i64 %merged, %start
  %is_disjoint = icmp ugt i64 %start, 100
  %selected = select i1 %is_disjoint, i64 %speculated, i64 0
  store volatile i64 %selected, ptr %p
  %first_address = getelementptr i64, ptr %p, i64 %start
  %first = load volatile i64, ptr %first_address
  %partial = add i64 %start, %x
  %index = add i64 %partial, %y
  %second_address = getelementptr i64, ptr %p, i64 %index
  %second = load volatile i64, ptr %second_address
  ; These uses keep the optimiser from reassociating the index.
  store volatile i64 %partial, ptr %y_address
  store volatile i64 %index, ptr %y_address
  store volatile i64 %first, ptr %y_address
  store volatile i64 %second, ptr %start_address
  ret void
}
