// `dlclose` leaves the library's code where its threads can still run it.
#include <dlfcn.h>

int main(void) {
    void *library = dlopen("libtensorlift_c.so", RTLD_NOW);
    return !library || dlclose(library) || !dlopen("libtensorlift_c.so", RTLD_NOW | RTLD_NOLOAD);
}
