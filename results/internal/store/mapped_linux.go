package store

import "golang.org/x/sys/unix"

// releasePages takes the pages of a read-only shared map out of the resident set. A failure only leaves them in.
func releasePages(address, size uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, address, size, unix.MADV_DONTNEED)
}
