"""The front end for CUDA C++. clang compiles the source, unoptimized, and we translate its LLVM to a program.

    clang         runs the compiler, within limits of time and memory
    declarations  cuts preprocessed source into declarations, and tells device code from host code
    units         compiles the device code with the headers in include/, and explains the errors
    llvm          reads the text that clang writes; `debug_info` has its C++ names and types
    context       the front end's state while it reads a kernel
    pointers      a pointer as an array and an index; `memory` and `accesses` read and write through one
    flow          follows a function's blocks, which `layout` orders; `joins` keeps its variables in registers
    instructions  what each LLVM instruction does; `intrinsics` has CUDA's own functions
    arguments     checks a launch's arguments against the kernel's parameters
    compiling     from a kernel and its arguments to a program; `wording` puts its findings in C++'s words

Start at `compiling`.
"""
