// librdkafka is not instrumented, so ThreadSanitizer misses its atomics, and what it does under
// them would look like races. So would reading what its threads have had other libraries make: a
// record that LZ4 has unpacked, or the words of an error.

#ifdef __SANITIZE_THREAD__

extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:librdkafka.so\ncalled_from_lib:liblz4.so.1\nrace:strdup\n";
}

#endif
