/*
 * The few of the kernel's types that one BPF object can refer to. libbpf searches all the types
 * that it is given for each one that a program uses, which with all of the kernel's took a fifth of
 * the starting time.
 */
#pragma once

struct btf;

/* Writes, as raw BTF, those of `all` with the name of a type in `own`, and what they are made of.
 */
int kernel_types_write(const struct btf *all, const struct btf *own, int fd);
