/* Usage: check_then_open ROOT PATH < content
 * Linked statically, so that only a method that sees system calls can step it. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    char path[PATH_MAX], real[PATH_MAX], content[4096];
    if (argc != 3) return 2;
    size_t root_length = strlen(argv[1]);
    snprintf(path, sizeof path, "%s/%s", argv[1], argv[2]);
    if (!realpath(path, real)) return 1;
    if (strncmp(real, argv[1], root_length) != 0 || real[root_length] != '/') return 1;

    int fd = open(real, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK);
    ssize_t length = read(STDIN_FILENO, content, sizeof content);
    return fd < 0 || length < 0 || write(fd, content, length) != length;
}
