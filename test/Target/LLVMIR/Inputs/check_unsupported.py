"""Checks that `gpusafe compile` names each property of LLVM IR that its output would lose."""

import subprocess


def define_function(body):
    return f"declare void @g(...)\ndefine void @f(ptr %p) {{\n{body}\nret void\n}}"


# Each entry maps a part of the expected message to the input.
UNSUPPORTED_IN_MLIR_OUTPUT = {
    "attribute swiftself in 'f'": "declare void @f(ptr swiftself)",
    "attribute swiftasync": define_function("call void %p(ptr swiftasync %p)"),
    "attribute signext": define_function("call void @f(i8 signext 1)"),
    "attribute returns_twice": define_function("call void %p() returns_twice"),
    "attribute nobuiltin": define_function("call void (...) @g() nobuiltin"),
    "flag unwind": define_function('call void asm unwind "", ""()'),
    "swifterror alloca": define_function("alloca swifterror ptr"),
    "calling convention cc21": "declare preserve_nonecc void @f()",
    "prefix data": "define void @f() prefix i32 1 { ret void }",
    "prologue data": "define void @f() prologue i8 144 { ret void }",
    "thread_local model": "@v = thread_local(initialexec) global i32 0",
    "code_model": '@v = global i32 0, code_model "large"',
    "dllexport": "@v = dllexport global i32 0",
    "partition": '@v = global i32 0, partition "p"',
    "sanitizer flags": "@v = global i32 0, no_sanitize_address",
    "!absolute_symbol": "@v = external global i8, !absolute_symbol !{i64 0, i64 8}",
    "!llvm.printf.fmts": '!llvm.printf.fmts = !{!0}\n!0 = !{!"1:0:x"}',
}
ALWAYS_UNSUPPORTED = {
    "'f' has addrspace(1)": "declare void @f() addrspace(1)",
    "personality of 'f'": "define void @f() personality ptr null { ret void }",
    'bundle "tag"': define_function('call void asm "", ""() [ "tag"(ptr %p) ]'),
    "callbr": define_function('callbr void asm "", ""() to label %next []\nnext:'),
    "no_cfi": "declare void @f()\n@v = global ptr no_cfi @f",
}

for output_kind, inputs in [("mlir", UNSUPPORTED_IN_MLIR_OUTPUT), ("llvm", ALWAYS_UNSUPPORTED)]:
    for expected_message, source in inputs.items():
        command = ["gpusafe", "compile", "-", "--target", "x86-64", "--emit", output_kind]
        result = subprocess.run(command, input=f";\n{source}\n", capture_output=True, text=True)
        assert result.returncode == 2, (source, result)
        assert "error: MLIR cannot represent" in result.stderr, (source, result)
        assert expected_message in result.stderr, (source, result)
