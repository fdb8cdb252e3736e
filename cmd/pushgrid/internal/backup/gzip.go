package backup

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// NamesGzip reports whether a file's name says that it is compressed.
func NamesGzip(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// Gzipped compresses what write produces.
func Gzipped(write func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		compressed := gzip.NewWriter(w)
		if err := write(compressed); err != nil {
			return err
		}
		return compressed.Close()
	}
}

// gunzipper blames the file for what gzip finds wrong with it.
type gunzipper struct {
	*gzip.Reader
	partial bool
}

func gunzip(r io.Reader, partial bool) (io.Reader, error) {
	plain, err := gzip.NewReader(r)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: its name ends in .gz, but it is not gzip: rename it", ErrBadFile)
	}
	return gunzipper{plain, partial}, err
}

func (g gunzipper) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch cut := errors.Is(err, io.ErrUnexpectedEOF); {
	case cut && g.partial:
		err = io.EOF
	case cut:
		err = fmt.Errorf("%w: %w: its compressed data stops short", ErrBadFile, ErrIncomplete)
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		err = fmt.Errorf("%w: its compressed data is damaged: %w", ErrBadFile, err)
	}
	return n, err
}
