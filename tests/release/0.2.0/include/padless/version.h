/* The version of these headers, for C and C++. The build reads it from here.
 *
 * Release 0.1.0 has no such file, so include padless.h or c_api.h if you support it too: an
 * undefined PADLESS_VERSION_NUMBER counts as 0 in an #if. */
#ifndef PADLESS_VERSION_H_
#define PADLESS_VERSION_H_

#define PADLESS_VERSION_MAJOR 0
#define PADLESS_VERSION_MINOR 2
#define PADLESS_VERSION_PATCH 0

/* One number to compare: 1.2.3 is 10203. */
#define PADLESS_VERSION_NUMBER \
  (PADLESS_VERSION_MAJOR * 10000 + PADLESS_VERSION_MINOR * 100 + PADLESS_VERSION_PATCH)

#endif /* PADLESS_VERSION_H_ */
