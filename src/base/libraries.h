/* dlopen and dlclose, made safe for the host: no fork happens in the middle of one, which would
   leave the child's loader locked, and no constructor changes how the host's numbers round. */
#ifndef EDDY_BASE_LIBRARIES_H
#define EDDY_BASE_LIBRARIES_H

void *eddy_library_open(const char *path, int flags);
void eddy_library_close(void *library);

#endif
