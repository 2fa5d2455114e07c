#include <stdlib.h>

#include "tests/differential/differential.h"
#include "tests/support/files.h"

enum { DEFAULT_COUNT = 2000, ENOUGH_TO_JUDGE_SHARES = 500, LEAST_PERCENT = 5 };

static void show(const Grammar *grammar, uint32_t seed) {
    g_autoptr(Trial) trial = NULL;
    g_autofree char *text = generate_kernel(grammar, seed, &trial);
    g_print("// %u blocks of %ux%u threads; arguments:", trial->grid[0], trial->block[0],
            trial->block[1]);
    for (unsigned i = 0; i < trial->argument_count; i++) {
        if (trial->arguments[i].buffer >= 0)
            g_print(" buffer%d +", trial->arguments[i].buffer);
        g_print(" %" G_GUINT64_FORMAT ",", trial->arguments[i].value);
    }
    g_print(" lanes %s\n%s", trial->convergence == LANES_CONVERGE ? "converge" : "stay apart",
            text);
}

// A pass that seldom fires is not being tested.
static bool report_shares(const Campaign *campaign) {
    bool enough = true;
    double percent = 100.0 / MAX(campaign->finished, 1);
    for (unsigned i = 0; i < pass_count(); i++) {
        bool is_rare = campaign->fired[i] * percent < LEAST_PERCENT;
        g_print("%5.1f%% fired    %s%s\n", campaign->fired[i] * percent, pass_at(i)->name,
                is_rare ? " (too few)" : "");
        enough = enough && !is_rare;
    }
    for (unsigned reason = LEGAL + 1; reason < REASON_COUNT; reason++)
        if (campaign->refused[reason])
            g_print("%5.1f%% held by  %s\n", campaign->refused[reason] * percent,
                    reason_code(reason));
    return enough || campaign->finished < ENOUGH_TO_JUDGE_SHARES;
}

static int compare_fusion(Campaign *campaign) {
    g_autofree char *nvdisasm = g_find_program_in_path("nvdisasm");
    if (!campaign->ptxas || !nvdisasm) {
        g_print("skipped: this needs ptxas and nvdisasm\n");
        return EXIT_SKIPPED;
    }
    campaign_run(campaign, test_fusion, NULL);
    g_print("%d of %d kernels had sums that may fuse; %d failures\n", campaign->assembled,
            campaign->finished, campaign->failures);
    return campaign->assembled && !campaign->failures ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    int first = 1, count = DEFAULT_COUNT, jobs = (int)g_get_num_processors(), every = 100;
    int shown = -1;
    gboolean on_gpu = false, fusion = false;
    g_autofree char *keep = NULL;
    const GOptionEntry entries[] = {
        {"first", 0, 0, G_OPTION_ARG_INT, &first, "The first seed", "SEED"},
        {"count", 0, 0, G_OPTION_ARG_INT, &count, "How many kernels to test", "N"},
        {"jobs", 0, 0, G_OPTION_ARG_INT, &jobs, "How many threads to use", "N"},
        {"assemble-every", 0, 0, G_OPTION_ARG_INT, &every, "Ask ptxas too; 0 for never", "N"},
        {"keep", 0, 0, G_OPTION_ARG_FILENAME, &keep, "Reduce failures and save them", "FOLDER"},
        {"gpu", 0, 0, G_OPTION_ARG_NONE, &on_gpu, "Run on the GPU", NULL},
        {"fusion", 0, 0, G_OPTION_ARG_NONE, &fusion, "Compare what ptxas fuses", NULL},
        {"show", 0, 0, G_OPTION_ARG_INT, &shown, "Only print a kernel", "SEED"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- test the passes on random kernels");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        g_printerr("%s\n", error->message);
        return EXIT_FAILURE;
    }

    g_autoptr(Grammar) grammar = generator_grammar();
    if (shown >= 0) {
        show(grammar, (uint32_t)shown);
        return EXIT_SUCCESS;
    }
    g_autoptr(Ptxas) ptxas = ptxas_find(NULL, NULL);
    Campaign campaign = {(uint32_t)first, (uint32_t)count, (unsigned)jobs, (unsigned)every, keep,
                         grammar,         .ptxas = ptxas};
    if (keep)
        g_mkdir_with_parents(keep, 0777);
    if (fusion)
        return compare_fusion(&campaign);
    if (!on_gpu) {
        campaign_run(&campaign, test_in_interpreter, NULL);
        g_print("ptxas assembled the rewrites of %d kernels; %d kernels could not be pinned\n",
                campaign.assembled, campaign.unpinnable);
    } else if (!test_on_gpu(&campaign)) {
        return EXIT_SKIPPED;
    }
    g_print("%d kernels, %d failures\n", campaign.finished, campaign.failures);
    // On the GPU no pass runs alone, so one may take another's sites.
    bool fires_enough = report_shares(&campaign) || on_gpu;
    return fires_enough && !campaign.failures ? EXIT_SUCCESS : EXIT_FAILURE;
}
