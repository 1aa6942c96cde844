/* The version of these headers, for C and C++. The build reads it from here. */
#ifndef PADLESS_VERSION_H_
#define PADLESS_VERSION_H_

#define PADLESS_VERSION_MAJOR 0
#define PADLESS_VERSION_MINOR 3
#define PADLESS_VERSION_PATCH 0

/* One number to compare: 1.2.3 is 10203. */
#define PADLESS_VERSION_NUMBER \
  (PADLESS_VERSION_MAJOR * 10000 + PADLESS_VERSION_MINOR * 100 + PADLESS_VERSION_PATCH)

#endif /* PADLESS_VERSION_H_ */
