/* SPDX-License-Identifier: GPL-2.0-only */
/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include <tracedec/record.h>

/* Records, and then calls @cache_binaries unless that is NULL or the user has opted out. */
int cli_record(int argc, char **argv, void (*cache_binaries)(struct tracedec_recorder *recorder));

int cmd_record_and_cache(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_annotate(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_validate(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_agent(int argc, char **argv);
int cmd_info(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_pack(int argc, char **argv);

#endif
