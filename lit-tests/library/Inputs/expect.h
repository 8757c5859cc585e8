// What the callers here share.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: not %s\n", __LINE__, #condition), exit(1)))
#define EXPECT(wanted, text, call) expect(__LINE__, wanted, text, call)
#define OK(call) EXPECT(TERRACE_OK, "", call)

static void expect(int line, terrace_code wanted, const char *text, terrace_status status) {
  if (status.code == wanted && strstr(status.message, text)) return;
  printf("line %d: status %d, '%s'\n", line, status.code, status.message);
  exit(1);
}
