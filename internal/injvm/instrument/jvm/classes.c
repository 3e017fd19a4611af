// The hook must answer at once, and no Go may run on its thread. So it hands over a copy, and waits.
#include "trace.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t senders = PTHREAD_MUTEX_INITIALIZER, mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t asked = PTHREAD_COND_INITIALIZER, answered = PTHREAD_COND_INITIALIZER;

static struct {
    enum {
        EMPTY,
        ASKED,
        ANSWERED
    } state;
    struct jprof_class class;
} request;

static jobject platform_loader;
static bool wants_built_in;

// A sender that gives up leaves the request to Go. The tracing has ended then, so no other follows it.
static void *ask(struct jprof_class class, jint *size) {
    void *answer = NULL;
    pthread_mutex_lock(&senders);
    pthread_mutex_lock(&mutex);
    if (jprof_trace_running()) {
        request.class = class;
        request.state = ASKED;
        pthread_cond_signal(&asked);
        for (int waited = 0; request.state != ANSWERED && jprof_trace_running();) {
            jprof_trace_wait(&answered, &mutex, &waited);
        }
        if (request.state == ANSWERED) {
            answer = request.class.data;
            *size = request.class.size;
        }
    }
    pthread_mutex_unlock(&mutex);
    pthread_mutex_unlock(&senders);
    return answer;
}

struct jprof_class jprof_next_class(void) {
    pthread_mutex_lock(&mutex);
    while (request.state != ASKED) {
        pthread_cond_wait(&asked, &mutex);
    }
    pthread_mutex_unlock(&mutex);
    return request.class;
}

void jprof_answer_class(void *data, jint size) {
    pthread_mutex_lock(&mutex);
    free(request.class.name);
    free(request.class.data);
    request.class = (struct jprof_class){.data = data, .size = size};
    request.state = ANSWERED;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&answered);
}

static bool is_built_in(JNIEnv *env, jobject loader) {
    return loader == NULL || jprof_IsSameObject(env, loader, platform_loader);
}

// Without data, the question is whether the class is covered.
static void *ask_about(const char *name, const unsigned char *data, jint *size, bool built_in) {
    struct jprof_class class = {strdup(name), malloc((size_t)*size + 1), *size, built_in};
    if (class.name == NULL || class.data == NULL) {
        free(class.name);
        free(class.data);
        jprof_trace_end(JPROF_TRACE_FULL);
        return NULL;
    }
    memcpy(class.data, data, (size_t)*size);
    return ask(class, size);
}

void JNICALL jprof_on_class(jvmtiEnv *jvmti, JNIEnv *env, jclass redefined, jobject loader, const char *name,
                            jobject domain, jint size, const unsigned char *data, jint *new_size,
                            unsigned char **new_data) {
    (void)redefined, (void)domain;
    bool built_in = is_built_in(env, loader);
    if (!jprof_trace_running() || (built_in && !wants_built_in) || size == 0) {
        return;
    }
    void *rewritten = ask_about(name != NULL ? name : "", data, &size, built_in);
    if (rewritten != NULL && (*jvmti)->Allocate(jvmti, size, new_data) == JVMTI_ERROR_NONE) {
        memcpy(*new_data, rewritten, (size_t)size);
        *new_size = size;
    } else if (rewritten != NULL) {
        jprof_trace_end(JPROF_TRACE_FULL);
    }
    free(rewritten);
}

// The platform loader, or JDK 8's loader of extensions, is the last before the boot loader.
void jprof_find_loaders(JNIEnv *env, bool built_in_too) {
    wants_built_in = built_in_too;
    jclass loaders = jprof_FindClass(env, "java/lang/ClassLoader");
    jmethodID system = (*env)->GetStaticMethodID(env, loaders, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");
    jfieldID parent = (*env)->GetFieldID(env, loaders, "parent", "Ljava/lang/ClassLoader;");
    jobject last = NULL,
            loader = system != NULL && parent != NULL ? (*env)->CallStaticObjectMethod(env, loaders, system) : NULL;
    (*env)->ExceptionClear(env);
    while (loader != NULL && (loader = (*env)->GetObjectField(env, loader, parent)) != NULL) {
        last = loader;
    }
    platform_loader = jprof_NewGlobalRef(env, last);
}

static bool is_covered(JNIEnv *env, jclass class) {
    jvmtiEnv *jvmti = jprof_trace_env;
    jobject loader = NULL;
    char *signature = NULL;
    jboolean modifiable = false;
    (*jvmti)->GetClassLoader(jvmti, class, &loader);
    bool built_in = is_built_in(env, loader), covered = false;
    jprof_DeleteLocalRef(env, loader);
    if ((wants_built_in || !built_in) && !(*jvmti)->IsModifiableClass(jvmti, class, &modifiable) && modifiable &&
        !jprof_GetClassSignature(class, &signature)) {
        jint size = 0;
        signature[strlen(signature) - 1] = '\0';
        void *answer = ask_about(signature + 1, (const unsigned char *)"", &size, built_in);
        covered = answer != NULL;
        free(answer);
        jprof_Deallocate(signature);
    }
    return covered;
}

void jprof_rewrite_loaded(JNIEnv *env) {
    jvmtiEnv *jvmti = jprof_trace_env;
    jint count = 0, covered = 0;
    jclass *classes = NULL;
    if (jprof_PushLocalFrame(env, 1 << 15) != JNI_OK) {
        (*env)->ExceptionClear(env);
        return;
    }
    (*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
    for (jint i = 0; i < count; i++) {
        if (is_covered(env, classes[i])) {
            classes[covered++] = classes[i];
        }
    }
    if (covered > 0 && (*jvmti)->RetransformClasses(jvmti, covered, classes) != JVMTI_ERROR_NONE) {
        jprof_shared.refused = 1;
    }
    jprof_Deallocate(classes);
    jprof_PopLocalFrame(env, NULL);
}
