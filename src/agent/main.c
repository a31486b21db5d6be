/* pmdahwperf: starts the opener, gives up root, and serves pmcd. */
#include "agent/agent.h"
#include "agent/domain.h"
#include "plan/config.h"
#include "pmda/log.h"
#include "sources/list.h"

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static pmLongOptions long_options[] = {
    PMDA_OPTIONS_HEADER("Options"),
    { "config", 1, 'c', "FILE", "configuration [$PCP_SYSCONF_DIR/" CONFIG_NAME "]" },
    PMOPT_DEBUG,
    PMDAOPT_DOMAIN,
    PMDAOPT_LOGFILE,
    PMDAOPT_USERNAME,
    PMOPT_HELP,
    PMDA_OPTIONS_HEADER("How pmcd connects; at most one"),
    PMDAOPT_PIPE,
    PMDAOPT_UNIX,
    PMDAOPT_INET,
    PMDAOPT_IPV6,
    PMDA_OPTIONS_END,
};

static void give_up_root(char *user)
{
    if (!user)
        pmGetUsername(&user);
    if (geteuid() == 0)
        pmSetProcessIdentity(user);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

int main(int argc, char **argv)
{
    static pmdaInterface pmda;
    pmdaOptions options = { .short_options = "c:D:d:i:l:pu:U:6:?", .long_options = long_options };
    g_autofree char *path = g_build_filename(pmGetConfig("PCP_SYSCONF_DIR"), CONFIG_NAME, NULL);
    g_autoptr(GError) error = NULL;
    struct opener opener;

    pmSetProgname(argv[0]);
    pmdaDaemon(&pmda, PMDA_INTERFACE_7, pmGetProgname(), HWPERF, NULL, NULL);
    pmda.version.any.ext->e_logfile = "hwperf.log";
    while (pmdaGetOptions(argc, argv, &options, &pmda) == 'c') {
        g_free(path);
        path = g_canonicalize_filename(options.optarg, NULL);
    }
    if (options.errors || options.optind != argc) {
        pmdaUsageMessage(&options);
        return EXIT_FAILURE;
    }

    const size_t descriptor_limit = open_raise_limit();
    (void)signal(SIGPIPE, SIG_IGN);
    /* Tasks allocate little, and each would otherwise leave an arena behind. */
    mallopt(M_ARENA_MAX, 1);
    pmdaOpenLog(&pmda);

    g_autofree char *identifiers = identifiers_path(pmGetConfig("PCP_VAR_DIR"));
    if (!opener_start(&opener, source_part_types(), &(struct opener_files){ path, identifiers },
                      &error)) {
        log_line(LOG_ERR, "%s", error->message);
        return EXIT_FAILURE;
    }
    give_up_root(options.username);

    const int status = agent_run(&pmda, &opener, descriptor_limit);
    opener_stop(&opener);
    return status;
}
