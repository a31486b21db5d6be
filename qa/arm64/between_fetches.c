/*
 * between_fetches METRIC...: a PCP client that executes 200 million instructions between two
 * fetches, and prints the name and the increase of each counter that had one value in both.
 */
#include "../lib/client.h"
#include "loops.h"

#include <inttypes.h>
#include <stdbool.h>

static bool value_of(const pmValueSet *set, uint64_t *value)
{
    pmAtomValue atom;

    if (set->numval != 1 ||
        pmExtractValue(set->valfmt, set->vlist, PM_TYPE_U64, &atom, PM_TYPE_U64) < 0)
        return false;
    *value = atom.ull;
    return true;
}

int main(int argc, char **argv)
{
    struct client client;

    client_options(&argc, &argv, (const GOptionEntry[]){ { 0 } });
    client_connect();
    client_look_up(&client, argv + 1);
    /* A client's first fetch does more work than later ones, which would be counted too. */
    pmFreeResult(client_fetch(&client));

    pmResult *before = client_fetch(&client);
    first_loop(200 * MILLION);
    pmResult *after = client_fetch(&client);

    for (int i = 0; i < client.count; i++) {
        uint64_t from = 0;
        uint64_t to = 0;

        if (value_of(before->vset[i], &from) && value_of(after->vset[i], &to))
            printf("%s %" PRIu64 "\n", client.names[i], to - from);
    }
    pmFreeResult(before);
    pmFreeResult(after);
    return EXIT_SUCCESS;
}
