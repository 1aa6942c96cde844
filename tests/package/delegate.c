// Links the LiteRT delegate, and prints its answer to an unknown option.
#include <stdio.h>

#include "padless/litert.h"

static void Report(const char* message) { puts(message); }

int main(void) {
  const char* keys[] = {"threads", "colour"};
  const char* values[] = {"2", "red"};
  struct TfLiteDelegate* delegate = padless_litert_create_delegate(keys, values, 1, Report);
  if (delegate == NULL) return 1;
  padless_litert_destroy_delegate(delegate);
  return padless_litert_create_delegate(keys, values, 2, Report) != NULL;
}
