#include "perf/formula.h"

#include <math.h>
#include <string.h>

enum {
    OPERAND_ONE,
    OPERAND_NS,
    OPERAND_THREADS,
    OPERAND_INPUTS,
    OPERAND_INCREMENTS = OPERAND_INPUTS + FORMULA_INPUTS,
    OPERAND_COUNT = OPERAND_INCREMENTS + FORMULA_LIMIT,
};

struct compiler {
    struct formulas *formulas;
    const char *const *symbols;
    double tsc_period;
};

/* OPERAND_ONE if there is none. */
static uint8_t operand_named(const struct compiler *compiler, const char *name)
{
    for (unsigned i = 0; i < compiler->formulas->input_count; i++)
        if (g_str_equal(compiler->symbols[i], name))
            return (uint8_t)(OPERAND_INPUTS + i);
    for (unsigned i = 0; i < compiler->formulas->count; i++)
        if (g_str_equal(compiler->formulas->names[i], name))
            return (uint8_t)(OPERAND_INCREMENTS + i);
    return g_str_equal(name, "ns")        ? OPERAND_NS
           : g_str_equal(name, "threads") ? OPERAND_THREADS
                                          : OPERAND_ONE;
}

static bool add_factor(const struct compiler *compiler, struct formula_term *term, const char *word,
                       bool divides)
{
    char *end = NULL;
    const double number = g_ascii_strtod(word, &end);
    uint8_t *place = divides ? &term->divisor : &term->factors[term->factors[0] != OPERAND_ONE];

    if (g_str_equal(word, "tick") && !divides) {
        term->weight *= compiler->tsc_period;
        return true;
    }
    if (g_ascii_isdigit(*word) && !*end) {
        term->weight *= divides ? 1 / number : number;
        return true;
    }
    if (*place != OPERAND_ONE)
        return false;
    *place = operand_named(compiler, word);
    return *place != OPERAND_ONE;
}

static bool add_term(const struct compiler *compiler, const char *sign, const char *text)
{
    struct formulas *formulas = compiler->formulas;
    struct formula_term term = { *sign == '-' ? -1 : 1, (uint8_t)formulas->count };
    g_auto(GStrv) words = g_strsplit_set(text, "*/", -1);
    const char *at = text;

    for (char **word = words; *word; at += strlen(*word++) + 1)
        if (!add_factor(compiler, &term, *word, at > text && at[-1] == '/'))
            return false;
    if (formulas->term_count == FORMULA_TERMS || !*text)
        return false;
    formulas->terms[formulas->term_count++] = term;
    formulas->has_products |= term.factors[1] != OPERAND_ONE;
    return true;
}

static bool add_formula(const struct compiler *compiler, char *text)
{
    struct formulas *formulas = compiler->formulas;
    g_auto(GStrv) words = g_strsplit(g_strstrip(text), " ", -1);
    const unsigned count = g_strv_length(words);

    if (count < 3 || count % 2 == 0 || formulas->count == FORMULA_LIMIT ||
        g_strlcpy(formulas->names[formulas->count], words[0], FORMULA_NAME) >= FORMULA_NAME)
        return false;
    for (unsigned i = 1; i < count; i += 2)
        if (strlen(words[i]) != 1 || !strchr(i == 1 ? "=" : "+-", *words[i]) ||
            !add_term(compiler, words[i], words[i + 1]))
            return false;
    formulas->count++;
    return true;
}

bool formulas_compile(struct formulas *formulas, const char *text, const char *const *symbols,
                      double tsc_period)
{
    const struct compiler compiler = { formulas, symbols, tsc_period };
    g_auto(GStrv) each = g_strsplit(text, ";", -1);

    *formulas = (struct formulas){ .input_count = g_strv_length((char **)symbols) };
    if (formulas->input_count > FORMULA_INPUTS)
        return false;
    for (unsigned i = 0; i < formulas->input_count; i++)
        formulas->operands[i] = operand_named(&compiler, symbols[i]);
    for (char **formula = each; *formula; formula++)
        if (!add_formula(&compiler, *formula))
            return false;
    return true;
}

static void drop_bias(const struct formulas *formulas, struct formula_balance *balance)
{
    for (unsigned i = 0; i < formulas->count; i++)
        balance->highest[i] = balance->owed[i] -= MIN(balance->highest[i], 0);
    balance->elapsed = 0;
}

void formulas_apply(const struct formulas *formulas, const struct formula_interval *interval,
                    struct formula_balance *balance, uint64_t increments[FORMULA_LIMIT])
{
    double operands[OPERAND_COUNT] = {
        [OPERAND_ONE] = 1,
        [OPERAND_NS] = (double)interval->ns,
        [OPERAND_THREADS] = interval->threads,
    };
    const struct formula_term *term = formulas->terms;

    for (unsigned i = 0; i < formulas->input_count; i++)
        operands[formulas->operands[i]] += (double)interval->counts[i];
    for (unsigned i = 0; i < formulas->count; i++) {
        double owed = balance->owed[i];

        /* A divisor counts all that its factor counts a part of, so 0 / 0 is nothing. */
        for (; term < formulas->terms + formulas->term_count && term->formula == i; term++)
            if (operands[term->divisor] > 0)
                owed += term->weight * operands[term->factors[0]] * operands[term->factors[1]] /
                        operands[term->divisor];

        const double paid = CLAMP(floor(owed), 0, (double)INT64_MAX);
        increments[i] = (uint64_t)paid;
        operands[OPERAND_INCREMENTS + i] = paid;
        balance->owed[i] = owed - paid;
        balance->highest[i] = MAX(balance->highest[i], balance->owed[i]);
    }
    /* A little early, so that a timer with this period ends one each time. */
    balance->elapsed += interval->ns;
    if (balance->elapsed >= FORMULA_PERIOD * 9 / 10)
        drop_bias(formulas, balance);
}
