# libhwperf, and what `hwperf report` needs to read its reports.
LIBRARIES += zlib
# For the examples, which include <hwperf.h> as any application does.
override CPPFLAGS += -idirafter src/lib

libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
pkgconfigdir ?= $(libdir)/pkgconfig
# Where python3 looks below the prefix, if it does; else a place for PYTHONPATH.
pythondir ?= $(or $(shell python3 -I -c 'import site; print(*site.getsitepackages(), sep="\n")' \
	2>/dev/null | grep -m 1 '^$(prefix)/lib/'),$(prefix)/lib/python3/site-packages)

SONAME := libhwperf.so.1
LIBRARY_FILE := $(SONAME).0.0
LIBRARY := $(BUILD)/libhwperf.so

# The linker takes from this only what the library uses, which needs neither PCP nor hwloc.
LIBRARY_CORE := $(BUILD)/library.a
$(LIBRARY_CORE): $(call objects,$(addprefix pic/,$(wildcard src/formats/*.c src/perf/*.c src/util/*.c)))

all: $(LIBRARY)

$(BUILD)/obj/pic/%.o: %.c GNUmakefile mk/programs.mk mk/library.mk
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -ffunction-sections -MMD -MP -c -o $@ $<

# nodelete: its thread and its handlers must survive the dlclose of a plugin that brought it in.
$(BUILD)/$(LIBRARY_FILE): $(call objects,$(addprefix pic/,$(wildcard src/lib/*.c))) $(LIBRARY_CORE) \
		src/lib/libhwperf.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o %.a,$^) -pthread \
		-Wl,-soname,$(SONAME),--version-script=src/lib/libhwperf.map,--gc-sections \
		-Wl,-z,nodelete,-z,now,--as-needed $(shell $(PKG_CONFIG) --libs glib-2.0 zlib) -ldl -lm

$(LIBRARY): $(BUILD)/$(LIBRARY_FILE)
	ln -sf $(LIBRARY_FILE) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

install:: $(LIBRARY)
	install -D -m 644 -t $(DESTDIR)$(includedir) src/lib/hwperf.h bindings/fortran/hwperf.f90
	install -D -m 644 -t $(DESTDIR)$(pythondir)/hwperf bindings/python/hwperf/*.py
	install -D -t $(DESTDIR)$(libdir) $(BUILD)/$(LIBRARY_FILE)
	ln -sf $(LIBRARY_FILE) $(DESTDIR)$(libdir)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(libdir)/libhwperf.so
	sed $(foreach name,prefix libdir includedir VERSION,-e 's|@$(name)@|$($(name))|') \
		src/lib/hwperf.pc.in | install -D -m 644 /dev/stdin $(DESTDIR)$(pkgconfigdir)/hwperf.pc
	[ -n '$(DESTDIR)' ] || [ $$(id -u) != 0 ] || ldconfig

uninstall::
	rm -rf $(DESTDIR)$(pythondir)/hwperf
	rm -f $(addprefix $(DESTDIR)$(includedir)/hwperf.,h f90) $(DESTDIR)$(pkgconfigdir)/hwperf.pc \
		$(addprefix $(DESTDIR)$(libdir)/,libhwperf.so $(SONAME) $(LIBRARY_FILE))

# The tests' application and the benchmark find the library in the directory above their own.
WITH_LIBRARY = -L$(BUILD) -lhwperf -Wl,-rpath,'$$ORIGIN/..' -pthread
THREADED := $(BUILD)/threaded

$(BUILD)/library/subject: $(call objects,$(wildcard qa/library/*.c)) | $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(WITH_LIBRARY)

$(BUILD)/bench/regions: MORE_LIBS += $(WITH_LIBRARY) -lpapi -lpfm
$(BUILD)/bench/regions: | $(LIBRARY)

$(BUILD)/fuzz/report: $(call objects,qa/fuzz/report.c $(wildcard src/cli/report_*.c)) $(CORE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer

check-programs:: $(BUILD)/library/subject

.PHONY: sanitized-subjects
check-agent: sanitized-subjects
sanitized-subjects:
	@$(call sanitized,$(SANITIZED)/library/subject)
	@$(MAKE) -s $(JOBS) BUILD=$(THREADED) CFLAGS='-O1 -g -fsanitize=thread' $(THREADED)/library/subject

$(BUILD)/linted/examples/mpi $(BUILD)/linted/examples/openmp: override CPPFLAGS += -fopenmp \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I mpich))

lint-now::
	@mkdir -p $(BUILD)
	gfortran -std=f2008 -Wall -Wextra -Werror -fsyntax-only -J $(BUILD) bindings/fortran/*.f90 examples/*.f90
	$(CXX) -std=c++11 -Wall -Wextra -Wpedantic -Werror -Isrc/lib -fsyntax-only examples/*.cpp
	$(CC) -std=c99 -Wall -Wextra -Wpedantic -Werror -fsyntax-only src/lib/hwperf.h
