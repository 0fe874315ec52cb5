/* Users' text in GitHub's Markdown, where it must neither end a table's cell nor become markup, a link or a mention. */
#pragma once

#include "base/text.h"

void markdown_add_code(Text *out, const char *code, bool in_table);
/* Text between backticks is code, and nothing else is markup. */
void markdown_add_words(Text *out, const char *words, bool in_table);
/* For the inside of an HTML block, where Markdown does not apply. */
void markdown_add_html(Text *out, const char *words);
