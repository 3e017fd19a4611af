#ifndef JPROF_ENTRY_H
#define JPROF_ENTRY_H

// What the JVM's threads ask of Go. The answer is 0 for success.
enum jprof_command {
    JPROF_LOAD,
    JPROF_INIT,
    JPROF_ATTACH,
    JPROF_DEATH,
    JPROF_EXIT,      // the process exits without the JVM's event for that
    JPROF_API_START, // these are in the order of Agent.java
    JPROF_API_STOP,
    JPROF_API_DUMP
};

// The path from which this library was loaded.
const char *jprof_library(void);

#endif
