/* From the paths that a program was compiled with to those of a repository. */
#pragma once

/* The real path of `folder`; for NULL, of the git work tree around the current folder, or else of the current folder.
 * The caller frees it. */
char *repository_root(const char *folder);

/* The path relative to `root`: what follows the root, or else its longest ending that is a file there.
 * NULL for a file elsewhere. The caller frees it. */
char *repository_path(const char *root, const char *path);
