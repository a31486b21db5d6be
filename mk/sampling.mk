# Symbols and sampling.
LIBRARIES += libdw libelf zlib
MORE_LIBS += -liberty
# Debian keeps demangle.h in a folder of its own.
override CPPFLAGS += -idirafter /usr/include/libiberty
