// Linked against, and never loaded. glibc 2.34 moved these from libdl to libc under a new version, so
// linking against today's glibc would make the cap stop every program on an older one. This makes it ask
// libdl.so.2 for their first version, which every glibc can give.

extern "C" {
void dlerror() {}
void dlopen() {}
void dlvsym() {}
}
