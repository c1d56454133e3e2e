// `dlsym` itself, which jumps to the function that `gpuherd_choose_dlsym` returns.
//
// glibc takes the meaning of RTLD_NEXT and RTLD_DEFAULT from the return address, which must therefore
// stay the caller's. Only assembly can promise a tail call with every compiler.

asm(R"(
  .pushsection .text
  .p2align 4
  .globl dlsym
  .type dlsym, %function
dlsym:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call gpuherd_choose_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
)"
#elif defined(__aarch64__)
    // `hint 34` is `bti c`, for assemblers that do not know it.
    R"(
  hint 34
  stp x29, x30, [sp, -32]!
  .cfi_adjust_cfa_offset 32
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  stp x0, x1, [sp, 16]
  bl gpuherd_choose_dlsym
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x29, x30, [sp], 32
  .cfi_adjust_cfa_offset -32
  .cfi_restore x29
  .cfi_restore x30
  br x16
)"
#else
#error "The memory cap is written for x86-64 and AArch64."
#endif
    R"(
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
