/* The CPU quota of a container, from Linux's control groups of either version. */
#ifndef EDDY_BASE_QUOTA_H
#define EDDY_BASE_QUOTA_H

/* The tightest quota of the process's groups and their ancestors, rounded up to whole CPUs; 0 if
   there is none. `root` goes before every path, and is "" for the system's own files. */
long eddy_cpu_quota(const char *root);

#endif
