#include "perf/units.h"

#include <math.h>

static const struct {
    const char *name;
    enum unit unit;
    double factor;
} known_units[] = {
    { "B", UNIT_BYTES, 1 },           { "bytes", UNIT_BYTES, 1 },
    { "KB", UNIT_BYTES, 1e3 },        { "MB", UNIT_BYTES, 1e6 },
    { "GB", UNIT_BYTES, 1e9 },        { "KiB", UNIT_BYTES, 0x1p10 },
    { "MiB", UNIT_BYTES, 0x1p20 },    { "GiB", UNIT_BYTES, 0x1p30 },
    { "ns", UNIT_NANOSECONDS, 1 },    { "nsec", UNIT_NANOSECONDS, 1 },
    { "us", UNIT_NANOSECONDS, 1e3 },  { "usec", UNIT_NANOSECONDS, 1e3 },
    { "ms", UNIT_NANOSECONDS, 1e6 },  { "msec", UNIT_NANOSECONDS, 1e6 },
    { "sec", UNIT_NANOSECONDS, 1e9 }, { "Joules", UNIT_MICROJOULES, 1e6 },
};

bool units_convert(const char *scale_text, const char *unit_text, enum unit *unit, double *scale,
                   GError **error)
{
    char *end = NULL;

    *unit = UNIT_COUNT;
    *scale = scale_text ? g_ascii_strtod(scale_text, &end) : 1;
    for (size_t i = 0; unit_text && i < G_N_ELEMENTS(known_units); i++) {
        if (g_ascii_strcasecmp(unit_text, known_units[i].name) == 0) {
            *unit = known_units[i].unit;
            *scale *= known_units[i].factor;
        }
    }
    if ((end && *end) || !(*scale > 0 && *scale < 0x1p63))
        return fail(error, ERROR_FAILED, "the kernel gives an unusable scale, '%s'", scale_text);

    /* Drivers round their scales: 1.2207e-4 MiB stands for 128 bytes. */
    if (*unit == UNIT_BYTES && fabs(*scale - round(*scale)) < *scale * 1e-3)
        *scale = round(*scale);
    return true;
}

bool units_convert_perf(double perf_scale, const char *unit_text, enum unit *unit, double *scale,
                        GError **error)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    /* The tables are written for a run of one second, and some say bytes where they mean millions.
     */
    if (g_str_equal(unit_text, "MB/sec"))
        unit_text = "MiB";
    else if (g_str_equal(unit_text, "Bytes") && perf_scale < 1e-3)
        unit_text = "MB";
    return units_convert(g_ascii_dtostr(text, sizeof(text), perf_scale), unit_text, unit, scale,
                         error);
}
