/* Naming code in ELF files, against what binutils says of files that the compiler has just made. */
#include "symbols/demangle.h"
#include "symbols/symbols.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static char *directory;

/* Returns the command's output as a hexadecimal number, if it is one. */
static uint64_t shell(const char *command)
{
    const char *words[] = { "sh", "-ec", command, NULL };
    g_autofree char *output = NULL;
    int status = -1;

    g_spawn_sync(NULL, (char **)words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
                 &status, NULL);
    assert_int_equal(status, 0);
    return g_ascii_strtoull(output, NULL, 16);
}

static int build(void **state)
{
    (void)state;
    directory = g_dir_make_tmp("hwperf-symbols.XXXXXX", NULL);
    assert_int_equal(g_chdir(directory), 0);
    shell("echo 'static int hidden(int x) { return x + 1; } int main() { return hidden(1); }' >a.c;"
          "gcc -pie -fPIE -Wl,--build-id a.c -o pie; gcc -no-pie -Wl,--build-id=none a.c -o fixed;"
          "sed s/hidden/other/g a.c >b.c; gcc -pie -fPIE -Wl,--build-id b.c -o pie.other;"
          "gcc -no-pie -Wl,--build-id=none b.c -o fixed.other");
    return 0;
}

static int clean(void **state)
{
    g_autofree char *command = g_strconcat("rm -r ", directory, NULL);

    (void)state;
    shell(command);
    g_free(directory);
    return 0;
}

static uint64_t offset_of_hidden(const char *file)
{
    g_autofree char *command = g_strdup_printf(
        "objdump -dF %s | sed -n 's/.*<hidden> (File Offset: 0x\\(.*\\)):$/\\1/p'", file);

    return shell(command);
}

static void assert_name(const char *file, uint64_t offset, const char *expected)
{
    struct table *table = symbols_open(file, NULL, NULL);

    assert_non_null(table);

    g_autofree char *name = symbols_name(table, offset);
    assert_string_equal(name ?: "nothing", expected);
    table_free(table);
}

static void functions_are_found_by_file_offset(void **state)
{
    (void)state;
    assert_name("pie", offset_of_hidden("pie") + 3, "hidden");
    assert_name("fixed", offset_of_hidden("fixed"), "hidden");
    assert_name("pie", 0, "nothing");
    assert_name("pie", 1 << 20, "nothing");
}

static void only_the_right_debug_file_is_believed(void **state)
{
    (void)state;
    for (const char *const *file = (const char *const[]){ "pie", "fixed", NULL }; *file; file++) {
        const uint64_t offset = offset_of_hidden(*file);

        g_setenv("FILE", *file, TRUE);
        shell("objcopy --only-keep-debug $FILE s.debug;"
              "objcopy --strip-all --add-gnu-debuglink=s.debug $FILE stripped");
        assert_name("stripped", offset, "hidden");
        shell("mkdir -p .debug; mv s.debug .debug");
        assert_name("stripped", offset, "hidden");
        shell("objcopy --only-keep-debug $FILE.other .debug/s.debug; mkfifo s.debug");
        assert_name("stripped", offset, "nothing");
        shell("rm s.debug");
    }
}

static void compressed_symbols_inside_the_file_are_read(void **state)
{
    (void)state;
    shell("objcopy --only-keep-debug pie mini; xz mini;"
          "objcopy --strip-all --add-section .gnu_debugdata=mini.xz pie small");
    assert_name("small", offset_of_hidden("pie"), "hidden");
}

static void assert_refused(const char *file, const char *build_id, const char *cause)
{
    g_autoptr(GError) error = NULL;

    assert_null(symbols_open(file, build_id, &error));
    assert_non_null(strstr(error->message, cause));
}

static void other_builds_and_other_files_are_refused(void **state)
{
    g_autofree char *build_id = NULL;

    (void)state;
    shell("mkfifo fifo; readelf -n pie | sed -n 's/.*Build ID: //p' >id");
    assert_true(g_file_get_contents("id", &build_id, NULL, NULL));

    struct table *table = symbols_open("pie", g_strstrip(build_id), NULL);
    assert_non_null(table);
    table_free(table);
    assert_refused("pie.other", build_id, "not the build that ran");
    assert_refused("a.c", NULL, "not an ELF file");
    assert_refused("fifo", NULL, "not a regular file");
    assert_refused("absent", NULL, "No such file");
}

static void corrupt_files_are_survived(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    const uint64_t offset = offset_of_hidden("pie");
    unsigned named = 0;

    (void)state;
    for (int round = 0; round < 300; round++) {
        g_autofree char *bytes = NULL;
        size_t size = 0;

        assert_true(g_file_get_contents("pie", &bytes, &size, NULL));
        for (int i = 0; i < 60; i++)
            bytes[g_rand_int_range(random, 0, (int)size)] = (char)g_rand_int(random);
        g_file_set_contents_full("corrupt", bytes, (gssize)size, 0, 0600, NULL);

        struct table *table = symbols_open("corrupt", NULL, NULL);
        g_autofree char *name = table ? symbols_name(table, offset) : NULL;
        named += name != NULL;
        table_free(table);
    }
    assert_in_range(named, 1, 299);
}

static void cplusplus_names_are_demangled_within_bounds(void **state)
{
    g_autofree char *plain = demangle("_ZN5space4workEil");
    g_autofree char *broken = demangle("_Znonsense");
    g_autoptr(GString) doubling = g_string_new("1aI1bS0_E");

    (void)state;
    assert_string_equal(plain, "space::work(int, long)");
    assert_string_equal(broken, "_Znonsense");

    /* Each parameter is a template of the one before it, twice. */
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(doubling, "S_IS%c_S%c_E", *digit, *digit);

    g_autofree char *wide = g_strconcat("_Z1f", doubling->str, NULL);
    g_autofree char *cut = demangle(wide);
    assert_int_equal(strlen(cut), SYMBOL_LIMIT + strlen("..."));

    /* A pack expansion makes the demangler search that tree before it prints anything. */
    g_autoptr(GString) slow = g_string_new("_Z1fDp1cI1aI1bS1_E");
    for (const char *digit = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(slow, "S0_IS%c_S%c_E", *digit, *digit);

    g_autofree char *abandoned = demangle(g_string_append_c(slow, 'E')->str);
    assert_string_equal(abandoned, slow->str);
}

/* As rustc 1.95 mangles them, in its older scheme and in v0. */
static void rust_names_are_demangled_without_their_hashes(void **state)
{
    static const char *const names[][2] = {
        { "_ZN3app4main17h72769ddfa41acab1E", "app::main" },
        { "_ZN3app8geometry13Grid$LT$T$GT$4area17h55b29467211b31e7E",
          "app::geometry::Grid<T>::area" },
        { "_RNvMNtCscAEuU5ehQ2G_3app8geometryINtB2_4GridmE4areaB4_",
          "<app::geometry::Grid<u32>>::area" },
        { "_RNvCscAEuU5ehQ2G_3app4main.llvm.123", "app::main" },
        { "_Reset", "_Reset" },
        /* It binds 62^9 lifetimes, in a part that is not printed. */
        { "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f", "_RNvMINvC1a1bFGzzzzzzzzz_EuEu1f" },
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *plain = demangle(names[i][0]);

        assert_string_equal(plain, names[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_found_by_file_offset),
        cmocka_unit_test(only_the_right_debug_file_is_believed),
        cmocka_unit_test(compressed_symbols_inside_the_file_are_read),
        cmocka_unit_test(other_builds_and_other_files_are_refused),
        cmocka_unit_test(corrupt_files_are_survived),
        cmocka_unit_test(cplusplus_names_are_demangled_within_bounds),
        cmocka_unit_test(rust_names_are_demangled_without_their_hashes),
    };

    return cmocka_run_group_tests(tests, build, clean);
}
