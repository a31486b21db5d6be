#include "plan/transfer.h"

#include <string.h>
#include <unistd.h>

/* One walk over the plan serves both directions, so that the two cannot disagree. */
struct wire {
    GByteArray *out; /* NULL when reading */
    const char *in;
    size_t left;
    bool cut_short;
};

static void move_bytes(struct wire *wire, void *bytes, size_t size)
{
    if (wire->out) {
        g_byte_array_append(wire->out, bytes, (unsigned)size);
    } else if (size > wire->left) {
        wire->cut_short = true;
        wire->left = 0;
    } else if (size) {
        memcpy(bytes, wire->in, size);
        wire->in += size;
        wire->left -= size;
    }
}

#define move(wire, field) move_bytes(wire, &(field), sizeof(field))

static unsigned move_count(struct wire *wire, size_t count)
{
    unsigned moved = wire->out ? (unsigned)count : 0;

    move(wire, moved);
    return moved;
}

static void move_string(struct wire *wire, char **string)
{
    const unsigned size = move_count(wire, *string ? strlen(*string) + 1 : 0);

    if (!wire->out)
        *string = size ? g_malloc0(size) : NULL;
    move_bytes(wire, *string, size);
}

/* When reading, an array that is NULL is made if the writer had one. */
static void move_array(struct wire *wire, GArray **array)
{
    const unsigned item_size = move_count(wire, *array ? g_array_get_element_size(*array) : 0);

    if (!item_size)
        return;
    if (!*array)
        *array = g_array_new(FALSE, TRUE, item_size);
    g_array_set_size(*array, move_count(wire, (*array)->len));
    move_bytes(wire, (*array)->data, (size_t)(*array)->len * item_size);
}

static void move_pmus(struct wire *wire, GPtrArray *pmus)
{
    const unsigned count = move_count(wire, pmus->len);

    for (unsigned i = 0; i < count; i++) {
        if (!wire->out)
            g_ptr_array_add(pmus, g_new0(struct pmu, 1));

        struct pmu *pmu = pmus->pdata[i];
        move_string(wire, &pmu->name);
        move(wire, pmu->type);
        move(wire, pmu->kind);
        move(wire, pmu->quirks);
        move(wire, pmu->rotation_ms);
        move_array(wire, &pmu->cpus);
    }
}

static void move_events(struct wire *wire, struct plan *plan)
{
    const unsigned count = move_count(wire, plan->events->len);

    for (unsigned i = 0; i < count; i++) {
        struct planned_event *event =
            wire->out ? plan->events->pdata[i] : plan_add(plan, NO_SOURCE, NULL, NULL);

        move_string(wire, &event->name);
        move_string(wire, &event->spec);
        move(wire, event->line);
        move(wire, event->source);
        move(wire, event->is_named);
        move(wire, event->state);
        move_string(wire, &event->reason);
        move(wire, event->event.has_shape);
        move(wire, event->event.shape);
        move_array(wire, &event->event.encodings);
    }
}

static void move_strings(struct wire *wire, GPtrArray *strings)
{
    g_ptr_array_set_size(strings, (int)move_count(wire, strings->len));
    for (unsigned i = 0; i < strings->len; i++)
        move_string(wire, (char **)&strings->pdata[i]);
}

static void move_part(struct wire *wire, struct plan_part *part)
{
    move(wire, part->state);
    move(wire, part->is_borrowed);
    move_string(wire, &part->reason);
    move(wire, part->size);
    move(wire, part->array_count);
    if (!part->size)
        return;

    GArray **arrays = part->details = part->details ?: g_malloc0(part->size);
    for (unsigned i = 0; i < part->array_count; i++)
        move_array(wire, &arrays[i]);
    move_bytes(wire, arrays + part->array_count, part->size - part->array_count * sizeof(void *));
}

static void move_plan(struct wire *wire, struct plan *plan)
{
    move(wire, plan->is_placeholder);
    move(wire, plan->retry_delay);
    move_array(wire, &plan->topology->cpus);
    move_array(wire, &plan->topology->nodes);
    move(wire, plan->topology->processor);
    move(wire, plan->topology->knows_nodes);
    move_pmus(wire, plan->pmus->all);
    move(wire, plan->verdict);
    move_events(wire, plan);
    move(wire, plan->bundles);
    move_array(wire, &plan->recipes);
    move_string(wire, &plan->presets);
    move_array(wire, &plan->cpus);
    move_array(wire, &plan->spared_cpus);
    move(wire, plan->pause_group);
    move_string(wire, &plan->config_path);
    move(wire, plan->config_found);
    move(wire, plan->config_is_stale);
    move_strings(wire, plan->problems);
    for (unsigned id = 0; id < SOURCE_LIMIT; id++)
        move_part(wire, &plan->parts[id]);
}

bool plan_write(const struct plan *plan, int fd)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    struct plan copy = *plan;

    move_plan(&(struct wire){ .out = bytes }, &copy);
    return write(fd, bytes->data, bytes->len) == (ssize_t)bytes->len;
}

struct plan *plan_read(int fd)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);

    if (!file)
        return NULL;

    struct wire wire = { .in = g_mapped_file_get_contents(file),
                         .left = g_mapped_file_get_length(file) };
    struct plan *plan = plan_placeholder();
    move_plan(&wire, plan);
    if (wire.cut_short)
        g_clear_pointer(&plan, plan_free);
    return plan;
}
