//go:build linux || darwin

package identity

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// noFollow keeps a link planted in a shared directory from redirecting a write.
const noFollow = syscall.O_NOFOLLOW

func locate(file fs.FileInfo, host string) (site, error) {
	stat := file.Sys().(*syscall.Stat_t)
	if int(stat.Uid) != os.Geteuid() || stat.Nlink != 1 || file.Mode().Perm()&0o022 != 0 {
		return site{}, errors.New("the file is not this user's alone")
	}
	boot, err := bootID()
	//nolint:unconvert // Dev is narrower on macOS.
	return site{Host: host, Boot: boot, Device: uint64(stat.Dev), Inode: stat.Ino}, err
}
