#include "api.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
// Weak, so that an application that is deployed again can be unloaded.
static jweak copies[JPROF_API_COPIES];

JNIEXPORT jint JNICALL Java_jprof_Agent_register(JNIEnv *env, jclass agent, jint version) {
    if (version != JPROF_API_VERSION) {
        fputs("jprof: the Java API is off, because its jar is of another version than the agent\n", stderr);
        return -1;
    }
    pthread_mutex_lock(&mutex);
    jint copy = 0;
    while (copy < JPROF_API_COPIES && copies[copy] != NULL && !jprof_is_collected(env, (uintptr_t)copies[copy])) {
        copy++;
    }
    if (copy < JPROF_API_COPIES) {
        if (copies[copy] != NULL) {
            jprof_drop_weak(env, (uintptr_t)copies[copy]);
            jprof_clear_labels((uint32_t)copy);
        }
        copies[copy] = (*env)->NewWeakGlobalRef(env, agent);
    }
    pthread_mutex_unlock(&mutex);
    if (copy == JPROF_API_COPIES) {
        fprintf(stderr, "jprof: the Java API is off in a class loader, because %d others have it\n", copy);
        return -1;
    }
    return copy;
}

JNIEXPORT jobject JNICALL Java_jprof_Agent_level(JNIEnv *env, jclass agent, jint copy, jint level) {
    (void)agent;
    size_t size = 0;
    pthread_mutex_lock(&mutex);
    void *memory = jprof_label_level((uint32_t)copy, level, &size);
    pthread_mutex_unlock(&mutex);
    return memory != NULL ? (*env)->NewDirectByteBuffer(env, memory, (jlong)size) : NULL;
}

JNIEXPORT jlong JNICALL Java_jprof_Agent_id(JNIEnv *env, jclass agent, jthread thread) {
    (void)agent;
    return jprof_java_id(env, thread);
}

jclass jprof_api_copy(JNIEnv *env, uint32_t copy) {
    pthread_mutex_lock(&mutex);
    jclass agent = copies[copy] != NULL ? (*env)->NewLocalRef(env, copies[copy]) : NULL;
    pthread_mutex_unlock(&mutex);
    return agent;
}

void jprof_api_discover(JNIEnv *env) {
    jint count = 0;
    jclass *classes = NULL;
    (*jprof_jvmti)->GetLoadedClasses(jprof_jvmti, &count, &classes);
    for (jint i = 0; i < count; i++) {
        char *signature = NULL;
        if (jprof_GetClassSignature(classes[i], &signature) != JVMTI_ERROR_NONE ||
            strcmp(signature, "Ljprof/Agent;") != 0) {
            classes[i] = NULL;
        }
        jprof_Deallocate(signature);
    }
    for (jint i = 0; i < count; i++) {
        if (classes[i] != NULL) {
            jmethodID attached = (*env)->GetStaticMethodID(env, classes[i], "attached", "()V");
            if (attached != NULL) {
                (*env)->CallStaticVoidMethod(env, classes[i], attached);
            }
            jprof_forget_exception(env);
        }
    }
    jprof_Deallocate(classes);
}
