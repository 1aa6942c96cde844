// For tests that fork, on the systems that can.
#ifndef PADLESS_TESTS_SUPPORT_FORKED_CHILD_H_
#define PADLESS_TESTS_SUPPORT_FORKED_CHILD_H_

#include <sys/wait.h>
#include <unistd.h>

namespace padless::testing {

// Whether `body` returns true in a forked child. One that hangs is killed.
template <class Body>
bool HoldsInChild(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_FORKED_CHILD_H_
