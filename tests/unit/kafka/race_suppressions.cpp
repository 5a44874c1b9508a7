// librdkafka is not instrumented, so ThreadSanitizer misses its atomics and takes what they guard
// for races.

#ifdef __SANITIZE_THREAD__

extern "C" const char* __tsan_default_suppressions() { return "race:^rd_\n"; }

#endif
