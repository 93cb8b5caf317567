; LoadStoreVectorizer takes two elements for neighbours, although one index has wrapped.

; RUN: opt -mtriple=nvptx64-nvidia-cuda -passes=load-store-vectorizer -S %s -o %t.ll
; RUN: %check-memory %t.ll --assertions %s --stock llc --run sm_80:0

; MEMORY: read_at_wrapping_indices u32 [254, *range(1, 260)] -> u32 [255]
define void @read_at_wrapping_indices(ptr %p) {
  %base = getelementptr i8, ptr %p, i64 4
  %x = load i8, ptr %p
  %first = add i8 %x, 2
  %second = add nuw i8 %x, 1
  %first_index = zext i8 %first to i64
  %second_index = zext i8 %second to i64
  %first_address = getelementptr i32, ptr %base, i64 %first_index
  %second_address = getelementptr i32, ptr %base, i64 %second_index
  %a = load i32, ptr %first_address, align 4
  %b = load i32, ptr %second_address, align 8
  %result = sub i32 %b, %a
  store i32 %result, ptr %p
  ret void
}
