// The native method through which the Java API starts, stops and dumps a recording.
#include "entry.h"

#include "../internal/injvm/shim/shim.h"

#include <jni.h>

// The text ends in a zero byte.
JNIEXPORT jboolean JNICALL Java_jprof_Agent_ask(JNIEnv *env, jclass agent, jint command, jbyteArray text) {
    enum {
        TIMEOUT_MS = 30 * 1000
    };
    (void)agent;
    jbyte *bytes = (*env)->GetByteArrayElements(env, text, NULL);
    if (bytes == NULL) {
        return false;
    }
    int answer = jprof_ask(JPROF_API_START + command, (const char *)bytes, TIMEOUT_MS);
    (*env)->ReleaseByteArrayElements(env, text, bytes, JNI_ABORT);
    return answer == 0;
}
