package dataset

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
)

const (
	// A kind of text ends once it has kindBytes, and no file gives more than fileBytes of them.
	kindBytes = 4 << 20
	fileBytes = 256 << 10
)

// Text returns real Go source, JSON and HTML, read from the installation of the go command.
func Text(ctx context.Context) (Corpus, error) {
	out, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("find Go's files, which serve as text: %w", err)
	}
	root := strings.TrimSpace(string(out))
	var corpus Corpus
	for _, extension := range []string{".go", ".json", ".html"} {
		text, err := gather(os.DirFS(root), extension)
		if err != nil {
			return nil, fmt.Errorf("read text under %s: %w", root, err)
		}
		corpus = append(corpus, text)
	}
	return corpus, nil
}

// gather joins the files that have an extension, in the order of their paths.
func gather(files fs.FS, extension string) (text []byte, err error) {
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(text) >= kindBytes:
			return fs.SkipAll
		case err != nil || !entry.Type().IsRegular() || path.Ext(name) != extension:
			return err
		}
		contents, err := fs.ReadFile(files, name)
		text = append(text, contents[:min(len(contents), fileBytes)]...)
		return err
	})
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("there are no %s files", extension)
	}
	return text, err
}
