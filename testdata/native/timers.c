// The native half of testdata/java/Timers.java.
#include <fcntl.h>
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

static int64_t own_cpu(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

void *brief_task(void *nanoseconds) {
    int64_t *spent = nanoseconds;
    pthread_setname_np(pthread_self(), "brief");
    while (own_cpu() < *spent) {
        for (volatile int i = 0; i < 20000; i++) {
        }
    }
    *spent = own_cpu();
    return NULL;
}

JNIEXPORT jlong JNICALL Java_Timers_inNewThread(JNIEnv *env, jclass timers, jlong nanoseconds) {
    (void)env, (void)timers;
    int64_t spent = nanoseconds;
    pthread_t thread;
    pthread_create(&thread, NULL, brief_task, &spent);
    pthread_join(thread, NULL);
    return spent;
}

static void report_crash(int signal) {
    _exit(100 + signal);
}

static void ignore(int signal) {
    (void)signal;
}

JNIEXPORT void JNICALL Java_Timers_takeSignal(JNIEnv *env, jclass timers, jint number, jboolean fatal) {
    (void)env, (void)timers;
    signal(number, fatal ? report_crash : ignore);
}

// Neither call is repeated after a signal, and a large read stops where the signal finds it.
JNIEXPORT jboolean JNICALL Java_Timers_isDisturbed(JNIEnv *env, jclass timers, jboolean sleep) {
    (void)env, (void)timers;
    static char buffer[1 << 20];
    static int zeros = -1;
    if (zeros < 0) {
        zeros = open("/dev/zero", O_RDONLY);
    }
    return sleep ? usleep(100) != 0 : read(zeros, buffer, sizeof buffer) != sizeof buffer;
}
