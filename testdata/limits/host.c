// Embeds a JVM, runs Limits in it, and returns from main without DestroyJavaVM. The arguments are libjvm.so
// and the JVM's options.
#include <dlfcn.h>
#include <jni.h>
#include <stddef.h>

int main(int argc, char **argv) {
    JavaVMOption options[argc];
    for (int i = 2; i < argc; i++) {
        options[i - 2] = (JavaVMOption){.optionString = argv[i]};
    }
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = argc - 2, .options = options};
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    jint (*create)(JavaVM **, JNIEnv **, void *) = library != NULL ? dlsym(library, "JNI_CreateJavaVM") : NULL;
    JavaVM *vm;
    JNIEnv *env;
    if (create == NULL || create(&vm, &env, &arguments) != JNI_OK) {
        return 2;
    }
    jclass limits = (*env)->FindClass(env, "Limits");
    (*env)->CallStaticVoidMethod(env, limits, (*env)->GetStaticMethodID(env, limits, "work", "()V"));
    return 7;
}
