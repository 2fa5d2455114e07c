// Random text from weighted rules. docs/testing.md describes the language of the .rules files.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *name;
    char **parameters; // without their "$"
    char *conditions;
    unsigned weight;
    unsigned index; // among all the rules
    GPtrArray *lines;
} Rule;

typedef struct {
    GPtrArray *rules;
    GHashTable *alternatives; // name -> GPtrArray of Rule
} Grammar;

// Reads the files, which are part of the tests: a mistake in one aborts.
Grammar *grammar_load(const char *folder, const char *const *names);
void grammar_free(Grammar *grammar);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grammar, grammar_free)

// Expands `start`, a rule with its arguments.
char *grammar_expand(const Grammar *grammar, GRand *random, const char *start);
