/* connections SOCKET COUNT: connects that often to the agent's socket, and says nothing to it.
 * With a COUNT of 0 it connects and hangs up without end. */
#include "formats/control.h"
#include "util/descriptors.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };

    if (argc != 3)
        return EXIT_FAILURE;
    g_strlcpy(address.sun_path, argv[1], sizeof(address.sun_path));
    while (g_str_equal(argv[2], "0"))
        close_any(control_connect(&address));
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        if (control_connect(&address) < 0)
            return EXIT_FAILURE;
    puts("connected");
    fflush(stdout);
    return pause();
}
