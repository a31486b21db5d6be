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
static void move_array(struct wire *wire, GArray **array, unsigned item_size)
{
    if (!move_count(wire, *array != NULL))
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
        move(wire, pmu->rotation_ms);
        move_array(wire, &pmu->cpus, sizeof(unsigned));
    }
}

static void move_events(struct wire *wire, struct plan *plan)
{
    const unsigned count = move_count(wire, plan->events->len);

    for (unsigned i = 0; i < count; i++) {
        struct planned_event *event =
            wire->out ? plan->events->pdata[i] : plan_add(plan, NULL, NULL);

        move_string(wire, &event->name);
        move_string(wire, &event->spec);
        move(wire, event->line);
        move(wire, event->purpose);
        move(wire, event->on_demand);
        move(wire, event->bytes_per_count);
        move_string(wire, &event->channel);
        move(wire, event->state);
        move_string(wire, &event->reason);
        move(wire, event->event.has_shape);
        move(wire, event->event.shape);
        move_array(wire, &event->event.encodings, sizeof(struct encoding));
    }
}

static void move_strings(struct wire *wire, GPtrArray *strings)
{
    g_ptr_array_set_size(strings, (int)move_count(wire, strings->len));
    for (unsigned i = 0; i < strings->len; i++)
        move_string(wire, (char **)&strings->pdata[i]);
}

static void move_sampling(struct wire *wire, struct sampling_plan *sampling)
{
    move(wire, sampling->state);
    move_string(wire, &sampling->reason);
    move_string(wire, &sampling->event);
    move_array(wire, &sampling->encodings, sizeof(struct encoding));
    move_array(wire, &sampling->companions, sizeof(struct encoding));
    move(wire, sampling->uses_hardware);
    move(wire, sampling->options);
}

static void move_plan(struct wire *wire, struct plan *plan)
{
    move(wire, plan->is_placeholder);
    move_array(wire, &plan->topology->cpus, sizeof(struct cpu));
    move_array(wire, &plan->topology->nodes, sizeof(int));
    move(wire, plan->topology->processor);
    move(wire, plan->topology->may_hide_node);
    move_pmus(wire, plan->pmus->all);
    move(wire, plan->verdict);
    move_events(wire, plan);
    move(wire, plan->presets);
    move_array(wire, &plan->cpus, sizeof(unsigned));
    move(wire, plan->pause_group);
    move_string(wire, &plan->config_path);
    move(wire, plan->config_found);
    move(wire, plan->config_is_stale);
    move_strings(wire, plan->problems);
    move(wire, plan->bandwidth_state);
    move_string(wire, &plan->bandwidth_reason);
    move_array(wire, &plan->assignments, sizeof(struct assignment));
    move_array(wire, &plan->peaks, sizeof(struct peak));
    move_sampling(wire, &plan->sampling);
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
