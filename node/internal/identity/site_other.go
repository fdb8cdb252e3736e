//go:build !linux && !darwin

package identity

import (
	"errors"
	"io/fs"
)

const noFollow = 0

func locate(fs.FileInfo, string) (site, error) {
	return site{}, errors.New("this system cannot tell a lock file from a copy of it")
}
