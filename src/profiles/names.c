#include "profiles/names.h"

#include <inttypes.h>
#include <string.h>

#define STRIPPED_START ":[0x"
#define HEX_DIGITS "0123456789abcdef"

char *stripped_name(uint64_t address, const char *build_id)
{
    return g_strdup_printf("[0x%" PRIx64 "%s%s]", address, *build_id ? "@" : "", build_id);
}

/* Where the build ID's "@" is or would be, if `colon` is followed by such a symbol; or NULL. */
static char *end_of_address(const char *colon, size_t *id_length)
{
    if (!colon || !g_str_has_prefix(colon, STRIPPED_START))
        return NULL;

    const char *digits = colon + strlen(STRIPPED_START);
    const char *end = digits + strspn(digits, HEX_DIGITS);
    *id_length = *end == '@' ? 1 + strspn(end + 1, HEX_DIGITS) : 0;
    return end[*id_length] == ']' ? (char *)end : NULL;
}

bool stripped_parse(const char *frame, uint64_t *address, char **build_id)
{
    const char *colon = strchr(frame, ':');
    size_t length = 0;
    const char *end = end_of_address(colon, &length);

    if (!end)
        return false;
    *address = g_ascii_strtoull(colon + strlen(STRIPPED_START), NULL, 16);
    *build_id = g_strndup(end + 1, length ? length - 1 : 0);
    return true;
}

void stripped_abbreviate(char *text)
{
    const char *unmoved = text;
    char *out = text;

    for (const char *colon = text; (colon = strstr(colon, STRIPPED_START)); colon++) {
        size_t length = 0;
        const char *end = end_of_address(colon, &length);

        if (end) {
            out = (char *)memmove(out, unmoved, (size_t)(end - unmoved)) + (end - unmoved);
            colon = unmoved = end + length;
        }
    }
    memmove(out, unmoved, strlen(unmoved) + 1);
}

void stack_shorten(char *stack, size_t limit)
{
    const size_t length = strlen(stack);
    const size_t head = strcspn(stack, ",") + strlen("," TRUNCATED_NAME);

    if (length <= limit || head > limit)
        return;

    const char *kept = strchrnul(stack + length - (limit - head), ',');
    memmove(stack + head, kept, strlen(kept) + 1);
    memcpy(stack + strcspn(stack, ",") + 1, TRUNCATED_NAME, sizeof(TRUNCATED_NAME) - 1);
}
