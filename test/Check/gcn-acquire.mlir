// After an acquire, two threads that load one address may read different values.
// RUN: %python %S/Inputs/check_findings.py %s %t

llvm.func @coherent_load(%flag: !llvm.ptr<1>, %data: !llvm.ptr<1>, %out: !llvm.ptr<1>) attributes {rocdl.kernel} {
  %observed = llvm.inline_asm has_side_effects "global_load_dword $0, $1, off sc1", "=v,v" %flag : (!llvm.ptr<1>) -> i32
  llvm.store %observed, %out : i32, !llvm.ptr<1>
  llvm.inline_asm has_side_effects "buffer_inv sc1", "" : () -> ()
  %condition = llvm.load %data : !llvm.ptr<1> -> i1
  llvm.cond_br %condition, ^wait, ^end
^wait:
  rocdl.s.barrier // FINDS: unproven
  llvm.br ^end
^end:
  llvm.return
}

llvm.func @atomic_counter(%count: !llvm.ptr<3>, %data: !llvm.ptr<1>, %out: !llvm.ptr<1>) attributes {rocdl.kernel} {
  %observed = llvm.inline_asm has_side_effects "ds_add_rtn_u32 $0, $1, $1", "=v,v" %count : (!llvm.ptr<3>) -> i32
  llvm.store %observed, %out : i32, !llvm.ptr<1>
  llvm.fence acquire
  %condition = llvm.load %data : !llvm.ptr<1> -> i1
  llvm.cond_br %condition, ^wait, ^end
^wait:
  rocdl.s.barrier // FINDS: unproven
  llvm.br ^end
^end:
  llvm.return
}

llvm.func @plain_load(%flag: !llvm.ptr<1>, %data: !llvm.ptr<1>, %out: !llvm.ptr<1>) attributes {rocdl.kernel} {
  %observed = llvm.inline_asm has_side_effects "global_load_dword $0, $1, off", "=v,v" %flag : (!llvm.ptr<1>) -> i32
  llvm.store %observed, %out : i32, !llvm.ptr<1>
  llvm.inline_asm has_side_effects "buffer_inv sc1", "" : () -> ()
  %condition = llvm.load %data : !llvm.ptr<1> -> i1
  llvm.cond_br %condition, ^wait, ^end
^wait:
  rocdl.s.barrier
  llvm.br ^end
^end:
  llvm.return
}
