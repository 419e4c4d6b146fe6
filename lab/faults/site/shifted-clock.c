/*
 * Preloaded into Postgres or Redis, this shifts gettimeofday by the milliseconds in the file that FAULTS_CLOCK names.
 *
 * libfaketime will not do. Under it Postgres can stall for as long as the whole shift, probably because its deadlock and
 * lock timeouts see the true time. Debian's Redis does not start under it.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

static volatile double *shift_ms;

__attribute__((constructor)) static void map_shift(void) {
  shift_ms = mmap(NULL, sizeof *shift_ms, PROT_READ, MAP_SHARED, open(getenv("FAULTS_CLOCK"), O_RDONLY | O_CLOEXEC), 0);
  if (shift_ms == MAP_FAILED) abort();
}

int gettimeofday(struct timeval *restrict time, void *restrict zone) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  long long micros = now.tv_sec * 1000000LL + now.tv_nsec / 1000 + (long long)(shift_ms ? *shift_ms * 1000 : 0);
  *time = (struct timeval){.tv_sec = micros / 1000000, .tv_usec = micros % 1000000};
  return 0;
}
