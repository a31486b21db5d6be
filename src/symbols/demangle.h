/* C++ and Rust names as their authors wrote them. */
#pragma once

/*
 * `name` demangled, with its parameters, and cut at SYMBOL_LIMIT; or a copy if it is not mangled.
 * The caller frees it. A name can be made to take the demangler years, so this sets a timer, and
 * uses SIGVTALRM meanwhile. Not for more than one thread.
 */
char *demangle(const char *name);
