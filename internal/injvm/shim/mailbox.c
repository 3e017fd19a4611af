// A JVM thread never runs Go. It leaves a command here, and waits for a goroutine to answer.
#include "shim.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    POLL_MS = 20
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

// One command at a time. Its sender may give up and leave, so the box owns the text.
static struct {
    uint64_t sent, taken, answered;
    int command, answer;
    char *text;
} box;

// Waits until Go has answered every command. Go's death signals nothing, so this also polls.
static bool await_answer(int *timeout_ms) {
    while (box.answered != box.sent) {
        if (jprof_go_dead || *timeout_ms <= 0) {
            return false;
        }
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += POLL_MS * 1000000L;
        until.tv_sec += until.tv_nsec / 1000000000L;
        until.tv_nsec %= 1000000000L;
        if (pthread_cond_timedwait(&changed, &mutex, &until) != 0) {
            *timeout_ms -= POLL_MS;
        }
    }
    return true;
}

int jprof_ask(int command, const char *text, int timeout_ms) {
    static pthread_mutex_t senders = PTHREAD_MUTEX_INITIALIZER;
    int answer = JPROF_NO_ANSWER;
    if (!jprof_go_started()) {
        return answer;
    }
    pthread_mutex_lock(&senders);
    pthread_mutex_lock(&mutex);
    if (await_answer(&timeout_ms)) {
        free(box.text);
        box.text = text != NULL ? strdup(text) : NULL;
        box.command = command;
        box.sent++;
        pthread_cond_broadcast(&changed);
        if (await_answer(&timeout_ms)) {
            answer = box.answer;
        }
    }
    pthread_mutex_unlock(&mutex);
    pthread_mutex_unlock(&senders);
    return answer;
}

int jprof_next_command(const char **text) {
    pthread_mutex_lock(&mutex);
    while (box.taken == box.sent) {
        pthread_cond_wait(&changed, &mutex);
    }
    box.taken = box.sent;
    *text = box.text;
    int command = box.command;
    pthread_mutex_unlock(&mutex);
    return command;
}

void jprof_answer(int answer) {
    pthread_mutex_lock(&mutex);
    box.answer = answer;
    box.answered = box.taken;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&mutex);
}
