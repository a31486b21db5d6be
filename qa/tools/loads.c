/*
 * loads flops|branches|memory: holds the loads of 'hwperf calibrate' to what they say they do, by
 * other means than counters. It prints a line for each, and exits with 1 if any is WRONG.
 */
#include "cli/calibrate_load.h"
#include "perf/topology_discovery.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PASSES 1000
#define TOSSES (1 << 21)
#define HISTORY (1 << 16)

static bool any_is_wrong;

static void verdict(bool is_right)
{
    puts(is_right ? ": right" : ": WRONG");
    any_is_wrong |= !is_right;
}

/* With x at 3, an addition leaves 3 in its lane, and a multiply-add, which is two operations, 9. */
static void check_flop_loop(const struct flop_loop *loop, bool is_single)
{
    const size_t lanes = WIDEST_VECTOR / (is_single ? sizeof(float) : sizeof(double));
    const uint64_t claimed = PASSES * flop_loop_operations(loop, is_single);
    union vector x;
    union vector added = { 0 };
    union vector fused = { 0 };
    double done = 0;

    for (size_t i = 0; i < lanes; i++) {
        if (is_single)
            x.singles[i] = 3;
        else
            x.doubles[i] = 3;
    }
    (is_single ? loop->in_single : loop->in_double)(PASSES, &x, &added, &fused);
    for (size_t i = 0; i < lanes; i++)
        done += is_single ? (double)added.singles[i] / 3 + (double)fused.singles[i] / 9 * 2
                          : added.doubles[i] / 3 + fused.doubles[i] / 9 * 2;
    printf("%s %s: claimed %" G_GUINT64_FORMAT ", did %.0f", is_single ? "single" : "double",
           loop->name, claimed, done);
    verdict(done == (double)claimed);
}

static void check_flops(void)
{
    struct flop_loop loop;

    for (unsigned index = 0; flop_loop_at(index, &loop); index++) {
        if (loop.lacks)
            continue;
        check_flop_loop(&loop, false);
        check_flop_loop(&loop, true);
    }
}

/* A predictor that remembers what followed each history of 16 branches does no better than chance.
 */
static void check_branches(bool at_random, double truth)
{
    g_autofree bool *followed = g_new0(bool, HISTORY);
    uint64_t seed = 0;
    unsigned history = 0;
    unsigned missed = 0;

    for (unsigned toss = 0; toss < TOSSES; toss++) {
        const bool stayed = branch_loop(1, at_random, &seed);

        missed += followed[history] != stayed;
        followed[history] = stayed;
        history = (history * 2 + stayed) % HISTORY;
    }
    printf("%s: %.1f%% mispredicted", at_random ? "random" : "predictable",
           100.0 * missed / TOSSES);
    verdict(ABS((double)missed / TOSSES - truth) < 0.01);
}

static bool is_all_on(const struct load *load, int node)
{
    const size_t step = (size_t)getpagesize() / sizeof(*load->lines);
    const size_t count = load->line_count / step;
    g_autofree void **pages = g_new(void *, count);
    g_autofree int *nodes = g_new(int, count);

    for (size_t i = 0; i < count; i++)
        pages[i] = &load->lines[i * step];
    if (syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (nodes[i] != node)
            return false;
    return true;
}

/* The kernel says where each page is. */
static void check_memory(void)
{
    g_autoptr(GError) error = NULL;
    struct topology *topology = topology_discover("", NULL);
    hwloc_topology_t hwloc = topology_load("", true, NULL);
    struct site site;

    if (!site_find(&site, hwloc, topology, NULL, &error))
        g_error("%s", error->message);
    for (enum load_kind kind = LOAD_LOCAL_CHASE; kind <= LOAD_REMOTE_CHASE; kind++) {
        struct load load;

        if (!load_prepare(&load, kind, 0, &site, &error))
            g_error("%s", error->message);
        printf("cpu%u: %s", site.cpu->os_index, load.title);
        verdict(
            is_all_on(&load, (int)(kind == LOAD_LOCAL_CHASE ? site.local : site.remote)->os_index));
        load_clear(&load);
    }
    hwloc_topology_destroy(hwloc);
    topology_free(topology);
}

int main(int argc, char **argv)
{
    const char *what = argc == 2 ? argv[1] : "";

    if (g_str_equal(what, "flops")) {
        check_flops();
    } else if (g_str_equal(what, "branches")) {
        check_branches(false, 0);
        check_branches(true, 0.5);
    } else if (g_str_equal(what, "memory")) {
        check_memory();
    } else {
        fputs("usage: loads flops|branches|memory\n", stderr);
        return 2;
    }
    return any_is_wrong;
}
