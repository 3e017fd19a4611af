#include <jni.h>

static jint length(JNIEnv *env, jobject holder, jfieldID field) {
    return (*env)->GetArrayLength(env, (*env)->GetObjectField(env, holder, field));
}

JNIEXPORT jint JNICALL Java_Indirect_lengths(JNIEnv *env, jclass indirect, jobject holder, jobject reflected) {
    (void)indirect;
    jclass class = (*env)->GetObjectClass(env, holder);
    jfieldID shared = (*env)->GetStaticFieldID(env, class, "nativeStatic", "Ljava/lang/Object;");
    return (*env)->GetArrayLength(env, (*env)->GetStaticObjectField(env, class, shared)) +
           length(env, holder, (*env)->GetFieldID(env, class, "inherited", "Ljava/lang/Object;")) +
           length(env, holder, (*env)->GetFieldID(env, class, "nativeField", "Ljava/lang/Object;")) +
           length(env, holder, (*env)->FromReflectedField(env, reflected));
}
