// Package outside finds the programs that tests need and Go does not provide.
package outside

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of a program on PATH, and ends the test if it is Missing.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

// Missing skips a test that lacks something. With CI=true it fails the test instead,
// so that a green run there means that everything ran.
func Missing(t testing.TB, why error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}
