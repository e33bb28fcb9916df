; For lli. `outer` has a frame whose size is known only to its unwind table.
declare i64 @clock()

define i64 @_ZN4demo5innerEl(i64 %count) noinline uwtable {
entry:
  %sum = alloca i64
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  store volatile i64 %i, i64* %sum
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret i64 %next
}

define i64 @outer(i64 %count) noinline uwtable {
  %room = alloca i64, i64 100
  %result = call i64 @_ZN4demo5innerEl(i64 %count)
  store volatile i64 %result, i64* %room
  ret i64 %result
}

define i32 @main() uwtable {
entry:
  %start = call i64 @clock()
  br label %loop
loop:
  call i64 @outer(i64 1000000)
  %now = call i64 @clock()
  %used = sub i64 %now, %start
  %more = icmp ult i64 %used, 400000
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}
