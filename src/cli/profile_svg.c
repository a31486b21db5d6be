/* A flame graph that needs nothing but a browser. Names are only ever text, never markup or script.
 */
#include "cli/profile_print.h"

#include "util/each.h"

#include <math.h>

#define ROW 17 /* pixels */
#define HEADER 58
#define FOOTER 26
#define NARROWEST 0.0001 /* of the whole; narrower frames are left out */

static const char style[] =
    "<style>text{font:12px sans-serif;fill:#111}#frames svg{cursor:pointer}"
    "#frames rect{stroke:#fff;stroke-width:.5}#frames svg:hover rect{stroke:#000;stroke-width:2}"
    "#frames .found rect{fill:#e05ae0}#frames "
    ".outer{opacity:.5}#reset{cursor:pointer;fill:#05c}</style>\n";

/* Each frame is an <svg>, which clips its text. They are in order, a parent before its children. */
static const char script[] =
    "<script><![CDATA[\n"
    "const byId = id => document.getElementById(id);\n"
    "const frames = [...byId('frames').children].map(node => ({ node, x: +node.dataset.x,\n"
    "  w: +node.dataset.w, y: +node.getAttribute('y'), name: node.lastChild.textContent }));\n"
    "function zoom(to) {\n"
    "  for (const { node, x, w, y } of frames) {\n"
    "    const left = Math.max(x, to.x), right = Math.min(x + w, to.x + to.w);\n"
    "    node.style.display = right - left > 1e-7 ? '' : 'none';\n"
    "    node.classList.toggle('outer', y > to.y);\n"
    "    node.setAttribute('x', (left - to.x) / to.w * 100 + '%');\n"
    "    node.setAttribute('width', Math.max(right - left, 0) / to.w * 100 + '%');\n"
    "  }\n"
    "}\n"
    "function search(text) {\n"
    "  let matches = name => name.includes(text), share = 0, end = 0;\n"
    "  try {\n"
    "    const pattern = new RegExp(text, 'i');\n"
    "    matches = name => name.includes(text) || pattern.test(name);\n"
    "  } catch {}\n"
    "  for (const { node, x, w, name } of frames)\n"
    "    if (node.classList.toggle('found', text != '' && matches(name)) && x >= end - 1e-7) {\n"
    "      share += w;\n"
    "      end = x + w;\n"
    "    }\n"
    "  byId('matched').textContent = text ? `Matched: ${(share * 100).toFixed(1)}%` : '';\n"
    "}\n"
    "for (const frame of frames) {\n"
    "  frame.node.onclick = () => zoom(frame);\n"
    "  frame.node.onmouseover = () => byId('details').textContent = "
    "frame.node.firstChild.textContent;\n"
    "}\n"
    "byId('reset').onclick = () => zoom(frames[0]);\n"
    "byId('search').oninput = event => search(event.target.value);\n"
    "]]></script>\n";

static void append_colour(const struct profile_view *view, const struct profile_node *node,
                          GString *out)
{
    const double now = (double)node->total, before = (double)node->baseline_total;
    const unsigned shade = g_str_hash(node->name) % 16;
    unsigned hue = 5 + shade * 2;

    if (view->compares) {
        g_string_append_printf(out, "hsl(%d,85%%,%.0f%%)", now > before ? 0 : 220,
                               93 - 33 * fabs(now - before) / MAX(now, before));
        return;
    }
    if (g_str_has_prefix(node->name, "[jit]"))
        hue = 100 + shade;
    else if (node->depth >= DEPTH_FRAMES && node->name[0] == '[')
        hue = 190 + shade;
    g_string_append_printf(out, "hsl(%u,%d%%,%u%%)", hue, node->depth < DEPTH_FRAMES ? 0 : 80,
                           66 + shade % 4 * 3);
}

/* `x` is the weight to its left. */
static void append_frame(const struct profile_view *view, const struct profile_node *node,
                         uint64_t x, unsigned y, GString *out)
{
    const double whole = (double)((const struct profile_node *)view->list->pdata[0])->total;
    const double left = (double)x / whole, width = (double)node->total / whole;
    g_autofree char *readable = node->depth == DEPTH_WORKLOAD
                                    ? profile_readable_workload(view, node->name)
                                    : profile_readable(node->depth ? node->name : "all");
    g_autofree char *name = g_markup_escape_text(readable, -1);

    g_string_append_printf(out,
                           "<svg x='%.4f%%' y='%u' width='%.4f%%' height='%d' data-x='%.9f' "
                           "data-w='%.9f'><title>%s (%.2f%%",
                           100 * left, y, 100 * width, ROW, left, width, name, 100 * width);
    if (view->compares)
        g_string_append_printf(out, ", before %.2f%%", 100 * (double)node->baseline_total / whole);
    g_string_append(out, ")</title><rect width='100%' height='100%' fill='");
    append_colour(view, node, out);
    g_string_append_printf(out, "'/><text x='3' y='13'>%s</text></svg>\n", name);
}

/* From 0 for the root; or -1 if it is not drawn. */
static int level_of(const struct profile_view *view, const struct profile_node *node)
{
    const struct profile_node *root = view->list->pdata[0];

    if (!node->total || (double)node->total < NARROWEST * (double)root->total ||
        (node->depth == DEPTH_WORKLOAD && !view->shows_workloads))
        return -1;
    return (int)node->depth - (node->depth && !view->shows_workloads);
}

void profile_print_svg(const struct profile_view *view, GString *out)
{
    g_autofree char *title = g_markup_escape_text(view->title, -1);
    uint64_t edges[DEPTH_LIMIT + 2] = { 0 }; /* where the next frame of each depth begins */
    int top = 0;

    for_each_pointer(const struct profile_node, node, view->list)
        top = MAX(top, level_of(view, node));

    const int height = HEADER + (top + 1) * ROW + FOOTER;
    g_string_append_printf(
        out,
        "<?xml version='1.0' encoding='UTF-8'?>\n"
        "<svg xmlns='http://www.w3.org/2000/svg' width='100%%' height='%d'>\n%s"
        "<rect width='100%%' height='100%%' fill='#fff'/>\n<text x='6' y='18'>%s</text>\n"
        "<foreignObject x='6' y='26' width='260' height='28'><input id='search' type='search' "
        "xmlns='http://www.w3.org/1999/xhtml' placeholder='Search' "
        "style='width:250px'/></foreignObject>\n"
        "<text id='reset' x='280' y='42'>Reset zoom</text><text id='matched' x='370' y='42'/>\n"
        "<text id='details' x='6' y='%d'>Click a frame to zoom.%s</text>\n<g id='frames'>\n",
        height, style, title, height - FOOTER / 3,
        view->compares ? " Red has grown, and blue has shrunk." : "");
    for_each_pointer(const struct profile_node, node, view->list) {
        const int level = level_of(view, node);

        if (level >= 0)
            append_frame(view, node, edges[node->depth], (unsigned)(HEADER + (top - level) * ROW),
                         out);
        edges[node->depth + 1] = edges[node->depth];
        edges[node->depth] += node->total;
    }
    g_string_append_printf(out, "</g>\n%s</svg>\n", script);
}
