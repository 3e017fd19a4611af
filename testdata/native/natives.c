// The native half of Natives.java. It is built without frame pointers.
#include <dlfcn.h>
#include <jni.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>

static volatile unsigned long sink;

// The name is that of the C++ function natives::mix(int).
__attribute__((noinline)) void mix(int steps) __asm__("_ZN7natives3mixEi");

void mix(int steps) {
    unsigned long x = sink | 1;
    for (int i = 0; i < steps; i++) {
        x ^= x << 13;
        x ^= x >> 7;
    }
    sink = x;
}

// Only the full symbol table has this one, and its frame has no fixed size.
__attribute__((noinline)) static void hidden(int steps) {
    volatile char scratch[steps % 64 + 1];
    scratch[0] = 1;
    mix(steps);
    sink += (unsigned long)scratch[0];
}

JNIEXPORT void JNICALL Java_Natives_compute(JNIEnv *env, jclass natives, jint steps) {
    hidden(steps);
    (*env)->CallStaticVoidMethod(env, natives, (*env)->GetStaticMethodID(env, natives, "callback", "(I)V"), steps);
    (*env)->ExceptionCheck(env);
}

JNIEXPORT jstring JNICALL Java_Natives_block(JNIEnv *env, jclass natives, jint kind) {
    (void)natives;
    static int epoll = -1;
    struct epoll_event event;
    struct timespec time = {0, 100 * 1000};
    struct timeval interval = {0, 100};
    if (epoll < 0) {
        epoll = epoll_create1(0);
    }
    const char *fault = NULL;
    switch (kind % 16) {
    case 1:
        fault = poll(NULL, 0, 1) != 0 ? "poll failed" : NULL;
        break;
    case 2:
        fault = epoll_wait(epoll, &event, 1, 1) != 0 ? "epoll_wait failed" : NULL;
        break;
    default:
        fault = (kind % 2 == 0 ? nanosleep(&time, NULL) : select(0, NULL, NULL, NULL, &interval)) != 0 ? "sleep failed"
                                                                                                       : NULL;
    }
    return fault != NULL ? (*env)->NewStringUTF(env, fault) : NULL;
}

JNIEXPORT void JNICALL Java_Natives_blockTraps(JNIEnv *env, jclass natives) {
    (void)env, (void)natives;
    sigset_t traps;
    sigemptyset(&traps);
    sigaddset(&traps, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &traps, NULL);
}

static void *load_forever(void *unused) {
    for (void *library; (library = dlopen("libresolv.so.2", RTLD_LAZY)) != NULL;) {
        dlclose(library);
    }
    return unused;
}

JNIEXPORT void JNICALL Java_Natives_keepLoading(JNIEnv *env, jclass natives) {
    (void)env, (void)natives;
    pthread_t thread;
    pthread_create(&thread, NULL, load_forever, NULL);
}

static void *run_apart(void *nanoseconds) {
    pthread_setname_np(pthread_self(), "apart");
    long *spent = nanoseconds, goal = *spent;
    do {
        struct timespec now;
        mix(1000 * 1000);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        *spent = now.tv_sec * 1000000000L + now.tv_nsec;
    } while (*spent < goal);
    return NULL;
}

JNIEXPORT jlong JNICALL Java_Natives_computeApart(JNIEnv *env, jclass natives, jint millis) {
    (void)env, (void)natives;
    long nanoseconds = millis * 1000000L;
    pthread_t thread;
    pthread_create(&thread, NULL, run_apart, &nanoseconds);
    pthread_join(thread, NULL);
    return nanoseconds;
}
