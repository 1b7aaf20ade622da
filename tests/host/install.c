/* SPDX-License-Identifier: Apache-2.0 */
/* The library as a user's build meets it: headers, symbols, dependencies and pkg-config. */
#include "flows.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#define STRICT "-Wall -Wextra -Werror -pedantic"

/* Runs a script, which must succeed, in the scratch directory. @return Its output. */
static const char *shell(const char *script)
{
    struct program program =
        program_run(ARGV("sh", "-ec", text("cd \"$0\"; %s", script), scratch_path("")));
    ck_assert_msg(program.status == 0, "%s: %.1000s%.1000s", script, program.err, program.out);
    return program.out;
}

/* Sets $SOURCE to the tree that this build was made from, and $LIBRARY. */
static void require_source(void)
{
    json_t *info = json_load_file(program_path("../meson-info/meson-info.json"), 0, NULL);
    const char *source = NULL;
    if (json_unpack(info, "{s:{s:s}}", "directories", "source", &source) < 0 ||
        !file_exists(text("%s/include/grainway/grainway.h", source)))
        skip("the source tree is not on this machine");
    setenv("SOURCE", source, 1);
    setenv("LIBRARY", program_path("../lib/libgrainway.so"), 1);
    json_decref(info);
}

static const struct {
    const char *compiler, *language;
} languages[] = { { "cc", "-x c -std=c99" }, { "c++", "-x c++ -std=c++11" } };

TEST_EACH(each_public_header_compiles_alone, languages)
{
    require_source();
    require_program(languages[_i].compiler);
    const char *compiled =
        shell(text("for header in \"$SOURCE\"/include/grainway/*.h; do"
                   "    echo \"#include <grainway/${header##*/}>\" | tee -a compiled |"
                   "        %s %s " STRICT " -fsyntax-only -I\"$SOURCE/include\" -;"
                   "done; cat compiled",
                   languages[_i].compiler, languages[_i].language));
    assert_contains(compiled, "grainway/reader.h");
}

TEST(s27_the_exports_are_exactly_the_functions_of_the_headers)
{
    require_source();
    require_program("nm");
    shell("sed -n 's/^GW_API [^(]*\\(gw_[a-z0-9_]*\\)(.*/\\1@@GRAINWAY_/p'"
          "    \"$SOURCE\"/include/grainway/*.h | sort >declared;"
          "nm -D --defined-only \"$LIBRARY\" | grep -v ' A GRAINWAY_' |"
          "    sed 's/.* //; s/[0-9.]*$//' | sort >exported;"
          "grep -q gw_reader_open declared; diff declared exported");
}

TEST(s27_the_library_needs_no_cxx_runtime_gpu_or_fabric)
{
    require_program("readelf");
    setenv("LIBRARY", program_path("../lib/libgrainway.so"), 1);
    assert_contains(shell("readelf -d \"$LIBRARY\" | tee dynamic"), "[libgrainway.so.0]");
    ck_assert_str_eq(shell("sed -En '/NEEDED/ { /\\[(ld-linux.*|lib(c|m|dl|pthread|jansson|uuid"
                           "|asan|ubsan))\\.so/!p }' dynamic"),
                     "");
}

static void expect_a_grain_from(const char *command)
{
    ck_assert_str_eq(shell(text("%s %s", command, FLOW_ID)),
                     text("7 %" PRIu64 "\n", pattern_word(7, 0)));
}

#define BUILD_READER "cc -std=c99 " STRICT " \"$SOURCE/tests/host/install/reader.c\" "

TEST_WITH(s28_plain_c_builds_at_the_first_try, .seconds = 600)
{
    static const char *const tools[] = { "meson", "cc", "pkg-config", "nm" };
    require_source();
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        require_program(tools[i]);
    shell("meson setup --prefix=\"$PWD/prefix\" --libdir=lib --buildtype=plain -Dtests=disabled"
          "    build \"$SOURCE\";"
          "meson install -C build; rm -r build;"
          "prefix/bin/grainway --version; prefix/bin/grainway-bench --help");
    const char *search_path = getenv("PKG_CONFIG_PATH");
    setenv("PKG_CONFIG_PATH",
           text("%s:%s", scratch_path("prefix/lib/pkgconfig"), search_path ? search_path : ""), 1);
    ck_assert_str_eq(shell("pkg-config --modversion grainway"), text("%s\n", gw_version()));
    write_grains(WRITER(), 7, 7);

    shell(BUILD_READER "-o shared $(pkg-config --cflags --libs grainway)");
    expect_a_grain_from("LD_LIBRARY_PATH=prefix/lib ./shared");

    shell("rm prefix/lib/libgrainway.so*");
    shell(BUILD_READER "-o static $(pkg-config --static --cflags --libs grainway)");
    expect_a_grain_from("./static");

    /* The plug-in has the reader's main(), so its host needs no code. */
    shell(BUILD_READER "-o plugin.so -shared -fPIC -Wl,--no-undefined"
                       "    $(pkg-config --static --cflags --libs grainway);"
                       "cc -o host ./plugin.so");
    expect_a_grain_from("./host");

    ck_assert_str_eq(shell("nm -g --defined-only prefix/lib/libgrainway.a >symbols;"
                           "sed -n '/ gw_/d; / [A-Z] /p' symbols"),
                     "");
}
