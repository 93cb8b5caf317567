; After the pass, `first` no longer gets %next from `choice`, so the function returns another value.
; RUN: lli -force-interpreter %s
; RUN: opt -passes=fix-irreducible %s | not lli -force-interpreter

; The branches depend on this alone, so that the loop ends whatever the values are.
@step = global i32 0

define i32 @count(i1 %starts_at_first) {
entry:
  br i1 %starts_at_first, label %first, label %second
first:
  %a = phi i32 [ 1, %entry ], [ %next, %choice ]
  %a.next = add i32 %a, 10
  br label %choice
second:
  %b = phi i32 [ 2, %entry ], [ %next, %choice ]
  %b.next = add i32 %b, 100
  %step_count = load i32, ptr @step
  %done = icmp ne i32 %step_count, 0
  br i1 %done, label %exit, label %choice
choice:
  %value = phi i32 [ %a.next, %first ], [ %b.next, %second ]
  %next = add i32 %value, 1
  %step = load i32, ptr @step
  %step.next = add i32 %step, 1
  store i32 %step.next, ptr @step
  %odd = trunc i32 %step.next to i1
  br i1 %odd, label %first, label %second
exit:
  ret i32 %b.next
}

define i32 @main() {
  %result = call i32 @count(i1 false)
  %is_wrong = icmp ne i32 %result, 214
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
