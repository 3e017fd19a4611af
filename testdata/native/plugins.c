// The native half of Plugins.java.
#include <dlfcn.h>
#include <jni.h>

static void *plugin;

JNIEXPORT jboolean JNICALL Java_Plugins_open(JNIEnv *env, jclass plugins, jstring path, jboolean apart) {
    (void)plugins;
    const char *text = (*env)->GetStringUTFChars(env, path, NULL);
    plugin = dlmopen(apart ? LM_ID_NEWLM : LM_ID_BASE, text, RTLD_NOW);
    (*env)->ReleaseStringUTFChars(env, path, text);
    return plugin != NULL;
}

JNIEXPORT void JNICALL Java_Plugins_run(JNIEnv *env, jclass plugins, jint steps) {
    (void)env, (void)plugins;
    ((void (*)(int))dlsym(plugin, "run"))(steps);
}

JNIEXPORT void JNICALL Java_Plugins_close(JNIEnv *env, jclass plugins) {
    (void)env, (void)plugins;
    dlclose(plugin);
}
