#include "daemon/common/settings_text.h"

#include "daemon/common/settings.h"

void settings_print_help(FILE *out)
{
    static const char *const placeholders[] = {
        [SETTING_PATH] = " PATH",       [SETTING_SIZE] = " SIZE",    [SETTING_COUNT] = " N",
        [SETTING_SECONDS] = " SECONDS", [SETTING_SWITCH] = "",       [SETTING_LOG_LEVEL] = " LEVEL",
        [SETTING_BLOCKS] = " LIST",     [SETTING_GROUP] = " NAME",   [SETTING_PATHS] = " LIST",
        [SETTING_QUIRKS] = " LIST",     [SETTING_WEIGHTS] = " LIST",
    };
    for (size_t i = 0; i < setting_count; i++) {
        const Setting *setting = &setting_table[i];
        fprintf(out, "  --%s%s  (default: %s%s)\n      %s\n", setting->name,
                placeholders[setting->kind], setting->initial, setting->reloads ? "; reloads" : "",
                setting->help);
    }
}

void settings_print_file(FILE *out)
{
    fputs("# Settings of clmuxd(8), shown at their defaults. Flags take precedence.\n"
          "# Sizes are like 64M or 1.5 GiB, and times like 30, 250ms or 5min.\n"
          "# After editing: clmuxd --check-config FILE, then systemctl reload clmux.\n",
          out);
    for (size_t i = 0; i < setting_count; i++) {
        const Setting *setting = &setting_table[i];
        fprintf(out, "\n# %s\n%s#%s = %s\n", setting->help,
                setting->reloads ? "" : "# A change needs a restart.\n", setting->name,
                setting->initial);
    }
}
