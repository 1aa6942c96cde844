/* Prints the headers' version, and fails unless it is the one that the CMake package reports. */
#include <stdio.h>

#include "padless/c_api.h"

#if PADLESS_VERSION_NUMBER < 200
#error "The version must work in an #if"
#endif

int main(void) {
  const int package[] = {PACKAGE_VERSION_PARTS};
  printf("%d.%d.%d\n", PADLESS_VERSION_MAJOR, PADLESS_VERSION_MINOR, PADLESS_VERSION_PATCH);
  return PADLESS_VERSION_NUMBER != package[0] * 10000 + package[1] * 100 + package[2];
}
