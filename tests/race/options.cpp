// Tests and jobs have environments of their own, so TSAN_OPTIONS would not reach every process.
extern "C" const char* __tsan_default_options() {
  return "log_path='" REPORTS "/report' atexit_sleep_ms=0 second_deadlock_stack=1";
}
