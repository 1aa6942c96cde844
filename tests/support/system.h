// What the tests ask of the operating system.
#ifndef PADLESS_TESTS_SUPPORT_SYSTEM_H_
#define PADLESS_TESTS_SUPPORT_SYSTEM_H_

#include <cstddef>
#include <memory>

namespace padless::testing {

size_t PageSize();

// Addresses that fault until they are opened, and take no memory. Null if there are not so many.
std::shared_ptr<char> ReservePages(size_t bytes);

// Makes reserved pages readable and writable. They read as zeros, and take memory once touched.
bool OpenPages(char* first, size_t bytes);

// Empty text may remove the variable.
void SetVariable(const char* name, const char* value);

}  // namespace padless::testing

#endif  // PADLESS_TESTS_SUPPORT_SYSTEM_H_
